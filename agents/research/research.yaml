description: Answers a question from a library of documents, with a checked source for every claim.
budget: 2.00
memory: {scope: "research/{{run.person}}"}
graph:
  flow: |
    START -> plan -> investigate -> synthesise -> check
    check ?pass-> judge
    check ?(output.route == 'fail' && visits < 3)-> synthesise
    check ?else-> give-up
    judge ?pass-> remember -> report
    judge ?(output.route == 'fail' && visits < 3)-> synthesise
    judge ?else-> give-up
  nodes:
    - {id: plan, ref: research-planner}
    - {id: investigate, ref: research-reader, over: questions, on_item_error: collect}
    - id: synthesise
      ref: research-synthesiser
      input: {question: "{{run.input}}", sub_questions: "{{nodes.plan.output.questions}}", findings: "{{input}}"}
    - {id: check, ref: research_check_sources}
    - id: judge
      ref: research-judge
      input: {question: "{{run.input}}", findings: "{{nodes.investigate.output}}", report: "{{nodes.synthesise.output}}"}
    - {id: remember, input: {text: "{{run.input}} Concluded: {{nodes.synthesise.output.answer}}"}}
    - {id: report, ref: research_format, input: {report: "{{nodes.synthesise.output}}"}}
    - {id: give-up, value: "There is no answer that the library backs. {{input.feedback}}"}
