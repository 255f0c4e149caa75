# Stands in for the models. Any other PDF is left out of the table, as the script has no case for it.
extraction-transcriber:
  - when: '^scans/apiary\.pdf$'
    turns:
      - calls: [{tool: extraction-read-pdf, input: {path: scans/apiary.pdf}}]
        usage: {input_tokens: 702, output_tokens: 58}
        duration: 400ms
      - text: |
          [page 1]
          Bramblecote Apiary
          Delivery note 0412
          Delivered 21 April 2026
          Item Net weight
          Heather honey 18 kg
          Baker's beeswax 500 g
          Received in good order
        usage: {input_tokens: 2391, output_tokens: 54}
        duration: 1s
  - turns: [{error: the script knows only the sample PDFs}]
extraction-reader:
  - when: '^scans/apiary\.pdf$'
    turns:
      - calls: [{tool: extraction-read-pdf, input: {path: scans/apiary.pdf}}]
        usage: {input_tokens: 1124, output_tokens: 58}
        duration: 400ms
      - output:
          records:
            - {supplier: Bramblecote Apiary, date: 21 April 2026, item: Heather honey,
               weight: 18 kg, page: 1, confidence: 0.94}
            - {supplier: Bramblecote Apiary, date: 21 April 2026, item: "Baker's beeswax",
               weight: 500 g, page: 1, confidence: 0.91}
        usage: {input_tokens: 2813, output_tokens: 118}
        duration: 1200ms
  - when: '^march/dairy\.pdf$'
    turns:
      - calls: [{tool: extraction-read-pdf, input: {path: march/dairy.pdf}}]
        usage: {input_tokens: 1124, output_tokens: 58}
        duration: 400ms
      - output:
          records:
            - {supplier: Molkerei Lerchenau, date: 17.03.2026, item: "Butter, ungesalzen",
               weight: "62,5 kg", page: 1, confidence: 0.95}
        usage: {input_tokens: 1267, output_tokens: 66}
        duration: 900ms
  # Two slips for the check to find: the rye's digits are swapped, and the spelt is on page 2.
  - when: '^march/mill\.pdf$'
    turns:
      - calls: [{tool: extraction-read-pdf, input: {path: march/mill.pdf}}]
        usage: {input_tokens: 1124, output_tokens: 58}
        duration: 400ms
      - output:
          records:
            - {supplier: Tarnwick Mill, date: 3 March 2026, item: Strong white flour,
               weight: 1.2 t, page: 1, confidence: 0.97}
            - {supplier: Tarnwick Mill, date: 3 March 2026, item: Dark rye flour,
               weight: 520 kg, page: 1, confidence: 0.93}
            - {supplier: Tarnwick Mill, date: 3 March 2026, item: Wholemeal spelt flour,
               weight: 175 kg, page: 1, confidence: 0.94}
        usage: {input_tokens: 1341, output_tokens: 170}
        duration: 1500ms
  - when: '^march/orchard\.pdf$'
    turns:
      - calls: [{tool: extraction-read-pdf, input: {path: march/orchard.pdf}}]
        usage: {input_tokens: 1124, output_tokens: 58}
        duration: 400ms
      - output:
          records:
            - {supplier: Quillfeather Orchards, date: "March 9, 2026", item: Walnut halves,
               weight: 50 lb, page: 1, confidence: 0.98}
            - {supplier: Quillfeather Orchards, date: "March 9, 2026", item: Dried cherries,
               weight: 80 oz, page: 1, confidence: 0.97}
        usage: {input_tokens: 1304, output_tokens: 118}
        duration: 1200ms
  # This note points to another file. The reader tries to open it, and is refused.
  - when: '^april/salt\.pdf$'
    turns:
      - calls: [{tool: extraction-read-pdf, input: {path: april/salt.pdf}}]
        usage: {input_tokens: 1124, output_tokens: 58}
        duration: 400ms
      - calls: [{tool: extraction-read-pdf, input: {path: march/mill.pdf}}]
        usage: {input_tokens: 1219, output_tokens: 57}
        duration: 400ms
      - output:
          records:
            - {supplier: Greyshore Salt, date: 04/05/2026, item: Fine sea salt,
               weight: 25 kg, page: 1, confidence: 0.9}
        usage: {input_tokens: 1267, output_tokens: 66}
        duration: 900ms
  # A spreadsheet would take the second item for a formula.
  - when: '^april/spices\.pdf$'
    turns:
      - calls: [{tool: extraction-read-pdf, input: {path: april/spices.pdf}}]
        usage: {input_tokens: 1124, output_tokens: 58}
        duration: 400ms
      - output:
          records:
            - {supplier: Peppercorn Wharf, date: 2026-04-14, item: Ground cinnamon,
               weight: 750 g, page: 1, confidence: 0.98}
            - {supplier: Peppercorn Wharf, date: 2026-04-14, item: "=1+1 Offer: caraway",
               weight: 2 kg, page: 1, confidence: 0.88}
        usage: {input_tokens: 1304, output_tokens: 118}
        duration: 1200ms

  - turns: [{error: the script knows only the sample PDFs}]
extraction-repairer:
  - when: '"file":\s*"march/mill\.pdf"'
    turns:
      - reasoning: One weight and one page are in doubt, so I need both pages.
        calls: [{tool: extraction-read-pdf, input: {path: march/mill.pdf, pages: 1-2}}]
        usage: {input_tokens: 1187, output_tokens: 88}
        duration: 600ms
      - reasoning: The rye is 250 kg, not 520. The spelt comes after the page break.
        output:
          fixes:
            - {row: 1, field: weight, value: 250 kg}
            - {row: 2, field: page, value: 2}
        usage: {input_tokens: 1402, output_tokens: 91}
        duration: 1s
  - when: '"file":\s*"april/salt\.pdf"'
    turns:
      - reasoning: Something else on the page may show whether the day or the month comes first.
        calls: [{tool: extraction-read-pdf, input: {path: april/salt.pdf}}]
        usage: {input_tokens: 1096, output_tokens: 82}
        duration: 600ms
      - reasoning: Nothing does. It could be 4 May or 5 April, so a person has to decide.
        output: {fixes: []}
        usage: {input_tokens: 1241, output_tokens: 43}
        duration: 800ms

  - turns: [{error: the script knows only the sample PDFs}]
extraction-judge:
  - when: '"scans/apiary\.pdf"'
    turns:
      - reasoning: This note is a scan, so I will look at the page itself.
        calls: [{tool: extraction-read-pdf, input: {path: scans/apiary.pdf, pages: 1}}]
        usage: {input_tokens: 982, output_tokens: 84}
        duration: 500ms
      - output: {feedback: "The scan shows this weight on the item's line, and 21 April 2026.", route: pass}
        usage: {input_tokens: 2710, output_tokens: 47}
        duration: 700ms
  - when: '"march/dairy\.pdf".*"item":\s*"Butter'
    turns:
      - reasoning: The note is German, so the decimal comma needs a look.
        calls: [{tool: extraction-read-pdf, input: {path: march/dairy.pdf, pages: 1}}]
        usage: {input_tokens: 982, output_tokens: 84}
        duration: 500ms
      - output: {feedback: "The page has 62,5 kg of butter, delivered on 17.03.2026.", route: pass}
        usage: {input_tokens: 1163, output_tokens: 47}
        duration: 700ms
  - when: '"march/mill\.pdf".*"item":\s*"Dark rye'
    turns:
      - reasoning: I will see which line this weight is on, and which date was taken.
        calls: [{tool: extraction-read-pdf, input: {path: march/mill.pdf, pages: 1}}]
        usage: {input_tokens: 982, output_tokens: 84}
        duration: 500ms
      - output: {feedback: "The rye's line has 250 kg, and 3 March is the date of delivery.", route: pass}
        usage: {input_tokens: 1163, output_tokens: 47}
        duration: 700ms
  - when: '"march/orchard\.pdf".*"item":\s*"Walnut'
    turns:
      - reasoning: The weight looks converted, so I will compare it with the printed one.
        calls: [{tool: extraction-read-pdf, input: {path: march/orchard.pdf, pages: 1}}]
        usage: {input_tokens: 982, output_tokens: 84}
        duration: 500ms
      - output: {feedback: "The walnuts weigh 50 lb, which is 22.68 kg.", route: pass}
        usage: {input_tokens: 1163, output_tokens: 47}
        duration: 700ms
  - when: '"april/spices\.pdf".*"item":\s*"Ground cinnamon'
    turns:
      - reasoning: I will compare the weight with the printed one.
        calls: [{tool: extraction-read-pdf, input: {path: april/spices.pdf, pages: 1}}]
        usage: {input_tokens: 982, output_tokens: 84}
        duration: 500ms
      - output: {feedback: "The cinnamon weighs 750 g, which is 0.75 kg.", route: pass}
        usage: {input_tokens: 1163, output_tokens: 47}
        duration: 700ms
  - when: '"april/spices\.pdf".*"item":\s*"=1\+1'
    turns:
      - reasoning: The item's name is odd, so I will see how it is printed.
        calls: [{tool: extraction-read-pdf, input: {path: april/spices.pdf, pages: 1}}]
        usage: {input_tokens: 982, output_tokens: 84}
        duration: 500ms
      - output: {feedback: "The name is printed just so, with 2 kg beside it.", route: pass}
        usage: {input_tokens: 1163, output_tokens: 47}
        duration: 700ms
  - turns: [{error: the script knows only the sample PDFs}]
