# Stands in for the models. The first report on the van invents a source, and the second ignores the hospital.
research-planner:
  - when: '(?i)^\s*should we replace the van with cargo bikes\W*$'
    turns:
      - reasoning: It turns on cost, on speed, and on whether there is any load that a bike cannot take.
        output:
          questions:
            - What do the van and the cargo bikes each cost a year?
            - &speed How long does the town round take by cargo bike and by van?
            - &limits What are the limits of the cargo bikes, and of their trial?
            - &loads How heavy is each delivery round, and how far does it go?
        usage: {input_tokens: 620, output_tokens: 148}
        duration: 900ms
  - when: '(?i)^\s*is the town round quicker by bike\W*$'
    turns:
      - reasoning: I need the timings, and anything that would make them misleading.
        output: {questions: [*speed, *limits, *loads]}
        usage: {input_tokens: 618, output_tokens: 112}
        duration: 800ms
  - turns:
      - output: {questions: [Not in the script (1), Not in the script (2), Not in the script (3)]}
        usage: {input_tokens: 620, output_tokens: 30}
        duration: 400ms

research-reader:
  - when: each cost a year
    turns:
      - calls: [{tool: research-search, input: {pattern: "(?i)cost|lease"}}]
        usage: {input_tokens: 1020, output_tokens: 54}
        duration: 400ms
      - output:
          findings:
            - &van {source: van-costs.md, quote: "The van cost $11,400 last year, counting the lease, fuel, insurance and parking fines."}
            - &bikes {source: bike-offer.md, quote: "Two cargo bikes cost $4,300 a year to lease, with servicing and insurance included."}
          missing: The cost of charging the bikes.
        usage: {input_tokens: 1210, output_tokens: 104}
        duration: 600ms
  - when: How long does the town round take
    turns:
      - calls: [{tool: research-search, input: {pattern: "(?i)town round"}}]
        usage: {input_tokens: 1022, output_tokens: 52}
        duration: 500ms
      - output:
          findings: [&times {source: bike-trial.md, quote: The town round took 70 minutes by bike and 95 minutes by van.}]
          missing: ""
        usage: {input_tokens: 1140, output_tokens: 51}
        duration: 400ms
  - when: limits of the cargo bikes
    turns:
      - calls: [{tool: research-search, input: {pattern: "(?i)trial|carries"}}]
        usage: {input_tokens: 1023, output_tokens: 53}
        duration: 400ms
      - calls: [{tool: research-read, input: {path: bike-trial.md}}]
        usage: {input_tokens: 1150, output_tokens: 50}
        duration: 400ms
      - output:
          findings:
            - &range {source: bike-trial.md, quote: Each bike carries up to 80 kg and runs about 40 km on a charge when loaded.}
            - &frost {source: bike-trial.md, quote: The trial included no frost or snow.}
          missing: ""
        usage: {input_tokens: 1290, output_tokens: 82}
        duration: 500ms
  - when: How heavy is each delivery round
    turns:
      - calls: [{tool: research-search, input: {pattern: "(?i)weighs"}}]
        usage: {input_tokens: 1021, output_tokens: 51}
        duration: 500ms
      - output:
          findings:
            - {source: rounds.md, quote: "The town round serves 14 cafes from Monday to Saturday, and weighs about 120 kg."}
            - &hospital {source: rounds.md, quote: "The hospital order goes out on Tuesdays and Fridays, weighs 260 kg and travels 23 km each way."}
          missing: ""
        usage: {input_tokens: 1160, output_tokens: 98}
        duration: 600ms
  - turns:
      - output: {findings: [], missing: The script does not know this question.}
        usage: {input_tokens: 1015, output_tokens: 20}
        duration: 400ms

research-synthesiser:
  - when: '(?i)"question": ?"\s*should we replace the van with cargo bikes\W*"'
    turns:
      - reasoning: The bikes are cheaper and quicker. Something on what customers think would round it off.
        output:
          claims:
            - &van-claim {<<: *van, claim: "The van cost $11,400 last year."}
            - &bikes-claim {<<: *bikes, claim: "Two bikes would cost $4,300 a year."}
            - &times-claim {<<: *times, claim: The town round was 25 minutes quicker by bike.}
            - {claim: Cafes prefer bike deliveries., source: customer-survey.md, quote: Nine in ten cafes prefer the bikes.}
          gaps: []
          answer: Yes. Bikes are cheaper, quicker and better liked.
        usage: {input_tokens: 1080, output_tokens: 290}
        duration: 900ms
      - reasoning: No researcher found a survey, so that claim has to go.
        output:
          claims: [*van-claim, *bikes-claim, *times-claim]
          gaps: []
          answer: Yes. Bikes are cheaper and quicker.
        usage: {input_tokens: 1400, output_tokens: 232}
        duration: 700ms
      - reasoning: Two bikes carry 160 kg for 40 km. The hospital needs 260 kg and a 46 km trip, which changes the answer.
        output:
          claims:
            - *van-claim
            - *bikes-claim
            - *times-claim
            - {<<: *range, claim: A bike carries 80 kg for about 40 km.}
            - {<<: *hospital, claim: The hospital order weighs 260 kg and goes 23 km each way twice a week.}
            - &frost-claim {<<: *frost, claim: The bikes were not tried in frost or snow.}
          gaps: [What it would cost to hire a van for the hospital order., What it costs to charge the bikes.]
          answer: >-
            Only for the town round, where bikes are quicker and cost much less than the van. The hospital order is too
            heavy and too far for them, so price another way to deliver it before giving up the van.
        usage: {input_tokens: 1720, output_tokens: 468}
        duration: 1300ms
  - when: '(?i)"question": ?"\s*is the town round quicker by bike\W*"'
    turns:
      - reasoning: The trial answers this directly, but only for mild weather.
        output:
          claims: [*times-claim, *frost-claim]
          gaps: [How long the round takes by bike in winter.]
          answer: Yes, by 25 minutes in the trial. It has not been timed in frost or snow.
        usage: {input_tokens: 960, output_tokens: 184}
        duration: 1200ms
  - turns:
      - output:
          claims: []
          gaps: ["This run uses scripted replies, and the script does not know your question."]
          answer: Not known.
        usage: {input_tokens: 700, output_tokens: 38}
        duration: 400ms

research-judge:
  - when: Yes\. Bikes are cheaper and quicker
    turns:
      - reasoning: The claims hold, but the findings on loads are nowhere in the report.
        output:
          feedback: >-
            The report leaves out that the hospital order weighs 260 kg and goes 23 km each way, while a bike carries
            80 kg for 40 km. Add both, and the lack of a winter trial, and let the answer follow from them.
          route: fail
        usage: {input_tokens: 1190, output_tokens: 132}
        duration: 800ms
  - when: Only for the town round|by 25 minutes in the trial
    turns:
      - reasoning: Each claim stays within its quote, and the evidence against is there.
        output: {feedback: The answer follows from the claims and admits what is not known., route: pass}
        usage: {input_tokens: 1380, output_tokens: 74}
        duration: 600ms
