description: Puts an expense question to three agents, and takes the majority's opinion, or a judge's on a tie.
budget: 1.50
graph:
  flow: |
    START -> rules -> literalist, pragmatist, auditor -> vote
    vote -> ruling
    vote ?error-> judge -> ruling
  nodes:
    - {id: rules, ref: debate-read-rules, input: {path: rules.md}, forward: {question: "{{run.input}}", rules: "{{output}}"}}
    - {id: literalist, ref: debate-literalist, route_on: verdict}
    - {id: pragmatist, ref: debate-pragmatist, route_on: verdict}
    - {id: auditor, ref: debate-auditor, route_on: verdict}
    - {id: vote, merge: majority, value: "{{input}}"}
    - id: judge
      ref: debate-judge
      input:
        question: "{{run.input}}"
        rules: "{{nodes.rules.output}}"
        opinions: ["{{nodes.literalist.output}}", "{{nodes.pragmatist.output}}", "{{nodes.auditor.output}}"]
    - id: ruling
      value: |-
        Verdict: {{input.verdict}}

        {{input.reasoning}}

        Votes: {{nodes.literalist.output.verdict}}, {{nodes.pragmatist.output.verdict}}, {{nodes.auditor.output.verdict}}
