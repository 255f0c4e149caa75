description: Puts an expense question to three agents, and takes the majority's opinion, or a judge's on a tie.
budget: 1.50
graph:
  flow: |
    START -> rules -> literalist, pragmatist, auditor -> vote
    vote ?majority-> ruling
    vote ?tie-> judge -> ruling
  nodes:
    - {id: rules, ref: debate-read-rules, input: {path: rules.md}, forward: {question: "{{run.input}}", rules: "{{output}}"}}
    - {id: literalist, ref: debate-literalist}
    - {id: pragmatist, ref: debate-pragmatist}
    - {id: auditor, ref: debate-auditor}
    - {id: vote, ref: debate_count_votes, merge: list, input: {opinions: "{{input}}"}, forward: "{{output.opinion}}"}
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
