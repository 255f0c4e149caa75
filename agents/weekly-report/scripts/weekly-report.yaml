# Stands in for the models, for the two sample weeks. Any other week fails, saying that the script has no case for it.
weekly-report-writer:
  - when: '"Deliveries",\s*"week":\s*"2026-W11"'
    turns:
      - text: >-
          On-time delivery fell to 91.4% from 96.1%, with the river bridge closed from Wednesday. We delivered 2,015
          parcels, up 9.5%, as a pharmacy chain began sending with us.
        usage: {input_tokens: 371, output_tokens: 54}
        duration: 1s
  - when: '"Money",\s*"week":\s*"2026-W11"'
    turns:
      - text: Refunds rose to $465 from $210, mostly for late parcels. Revenue was $15,930, up 8.2%.
        usage: {input_tokens: 358, output_tokens: 35}
        duration: 800ms
  - when: '"Fleet",\s*"week":\s*"2026-W11"'
    turns:
      - text: The fleet held steady at 24 bikes in service. There were 6 repairs, against 5 the week before.
        usage: {input_tokens: 336, output_tokens: 29}
        duration: 700ms
  - when: '"Deliveries",\s*"week":\s*"2026-W12"'
    turns:
      - text: >-
          On-time delivery recovered to 95.8%, up 4.4 points, after the river bridge reopened. We delivered 2,060
          parcels, up 2.2%.
        usage: {input_tokens: 356, output_tokens: 44}
        duration: 900ms
  - when: '"Money",\s*"week":\s*"2026-W12"'
    turns:
      - text: Refunds fell to $240 from $465. Revenue was $16,410, up 3.0%.
        usage: {input_tokens: 347, output_tokens: 28}
        duration: 700ms
  - when: '"Fleet",\s*"week":\s*"2026-W12"'
    turns:
      - text: We are down to 21 bikes in service, with 3 waiting for brake parts. Repairs rose to 11 from 6.
        usage: {input_tokens: 349, output_tokens: 32}
        duration: 800ms

weekly-report-editor:
  # The editor works out a figure of its own, and the check sends it back before the judge is called.
  - when: '^\{\s*"week":\s*"2026-W11"'
    turns:
      - reasoning: More parcels, but more of them late. A count of late parcels would bring that home.
        text: |-
          # Weekly report, 2026-W11

          We carried more parcels, but about 170 of them arrived late.

          ## Deliveries
          On-time delivery fell to 91.4% from 96.1%, with the river bridge closed from Wednesday. We delivered 2,015
          parcels, up 9.5%, as a pharmacy chain began sending with us.

          ## Money
          Revenue was $15,930, up 8.2%. Refunds rose to $465 from $210, mostly for late parcels.

          ## Fleet
          Steady, with 24 bikes in service and 6 repairs.

          ## To watch
          On-time delivery, for as long as the bridge is closed.
        usage: {input_tokens: 1042, output_tokens: 226}
        duration: 2s
      - reasoning: The 170 was my own estimate. The data has the fall in points, so I will use that.
        text: |-
          # Weekly report, 2026-W11

          We carried more parcels, but on-time delivery was down 4.7 points.

          ## Deliveries
          On-time delivery fell to 91.4% from 96.1%, with the river bridge closed from Wednesday. We delivered 2,015
          parcels, up 9.5%, as a pharmacy chain began sending with us.

          ## Money
          Revenue was $15,930, up 8.2%. Refunds rose to $465 from $210, mostly for late parcels.

          ## Fleet
          Steady, with 24 bikes in service and 6 repairs.

          ## To watch
          On-time delivery, for as long as the bridge is closed.
        usage: {input_tokens: 1311, output_tokens: 221}
        duration: 2s

  # With last week's report at hand. The editor invents a cause, which only the judge can see.
  - when: '(?s)^\{\s*"week":\s*"2026-W12".*"last_report":\s*"[^"]*On-time delivery, for as long as'
    turns:
      - reasoning: Last week's report said to watch on-time delivery, so I will open with its recovery.
        text: |-
          # Weekly report, 2026-W12

          On-time delivery, which last week's report said to watch, is back at 95.8%. The fleet is now the worry.

          ## Deliveries
          Punctuality rose 4.4 points after the river bridge reopened. We delivered 2,060 parcels, up 2.2%.

          ## Money
          Revenue was $16,410, up 3.0%. Refunds fell to $240 from $465.

          ## Fleet
          Repairs rose to 11 from 6, because the detour wore out the bikes. We have 21 in service, with 3 waiting for
          brake parts.

          ## To watch
          Repairs, and the arrival of the brake parts.
        usage: {input_tokens: 1228, output_tokens: 219}
        duration: 1800ms
      - reasoning: No note says why repairs rose. I will give the rise and no cause.
        text: |-
          # Weekly report, 2026-W12

          On-time delivery, which last week's report said to watch, is back at 95.8%. The fleet is now the worry.

          ## Deliveries
          Punctuality rose 4.4 points after the river bridge reopened. We delivered 2,060 parcels, up 2.2%.

          ## Money
          Revenue was $16,410, up 3.0%. Refunds fell to $240 from $465.

          ## Fleet
          Repairs rose to 11 from 6. We have 21 bikes in service, with 3 waiting for brake parts.

          ## To watch
          Repairs, and the arrival of the brake parts.
        usage: {input_tokens: 1489, output_tokens: 204}
        duration: 1800ms
  - when: '^\{\s*"week":\s*"2026-W12"'
    turns:
      - reasoning: I have nothing from last week to follow up, so the report stands on the data alone.
        text: |-
          # Weekly report, 2026-W12

          On-time delivery recovered to 95.8%, but we have fewer bikes on the road.

          ## Deliveries
          Punctuality rose 4.4 points after the river bridge reopened. We delivered 2,060 parcels, up 2.2%.

          ## Money
          Revenue was $16,410, up 3.0%. Refunds fell to $240 from $465.

          ## Fleet
          Repairs rose to 11 from 6. We have 21 bikes in service, with 3 waiting for brake parts.

          ## To watch
          Repairs, and the arrival of the brake parts.
        usage: {input_tokens: 1019, output_tokens: 198}
        duration: 2s

weekly-report-editor/judge:
  - when: '(?s)<answer>.*because the detour'
    turns:
      - reasoning: The figures are used rightly, but the notes on the fleet speak only of brake parts.
        output:
          feedback: No note gives the cause in "because the detour wore out the bikes". Leave it out.
          route: fail
        usage: {input_tokens: 1262, output_tokens: 84}
        duration: 1s
  - when: '<answer>\s*# Weekly report, 2026-W1[12]\b'
    turns:
      - reasoning: I will take each figure back to its metric, and each cause back to a note.
        output: {feedback: "Each figure belongs to its metric, and each cause comes from a note.", route: pass}
        usage: {input_tokens: 1148, output_tokens: 69}
        duration: 1s
