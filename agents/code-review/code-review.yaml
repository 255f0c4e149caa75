description: Reviews a git range such as main..keep-option, runs its tests and remembers the findings that you accept.
memory: {scope: code-review}
graph:
  flow: |
    START -> diff -> recall -> propose -> verify -> findings
    diff -> tests -> findings
    tests ?error-> findings
    findings ?(output.findings.length > 0)-> write -> accept -> notes -> remember -> review
    findings ?else-> clean
  nodes:
    - {id: diff, ref: code-review-checkout}
    - {id: recall, input: {query: "{{input.files}}"}}
    - id: propose
      ref: code-review-proposer
      input: {range: "{{run.input}}", diff: "{{nodes.diff.output.diff}}", accepted_before: "{{input}}"}
    - id: verify
      ref: code-review-verifier
      over: findings
      input: {finding: "{{item}}", diff: "{{nodes.diff.output.diff}}"}
    - {id: tests, ref: code-review-run-tests, input: {args: ["{{input.folder}}", "{{input.tests}}"]}}
    - id: findings
      ref: code_review_collect
      merge: object
      input: {proposed: "{{nodes.propose.output.findings}}", verdicts: "{{input.verify}}", tests: "{{input.tests}}"}
    - {id: write, ref: code-review-writer, input: {range: "{{run.input}}", findings: "{{input.findings}}"}}
    - {id: accept, ref: code-review-accept, input: {context: "{{input}}", options: "{{nodes.findings.output.options}}"}}
    - id: notes
      ref: code_review_notes
      input: {findings: "{{nodes.findings.output.findings}}", accepted: "{{input.answer}}"}
    - {id: remember, over: input}
    - {id: review, value: "{{nodes.write.output}}\n\nFindings remembered: {{input.length}}"}
    - {id: clean, value: "No findings were confirmed, and the tests pass."}
