description: Answers a customer from the right desk, within policy, and remembers what they were promised.
budget: 1.00
memory: {scope: "support/{{run.input.customer ?? run.id}}"}
graph:
  flow: |
    START -> history -> classify
    classify ?else-> ask
    classify, ask ?billing-> invoices -> billing
    classify, ask ?bug-> bug
    classify, ask ?general-> general
    billing, bug, general -> policy
    policy ?(output.redo == 'billing' && visits < 3)-> billing
    policy ?(output.redo == 'bug' && visits < 3)-> bug
    policy ?(output.redo == 'general' && visits < 3)-> general
    policy ?pass-> review
    review ?(output.answer == 'redo' && nodes.billing.output)-> billing
    review ?(output.answer == 'redo' && nodes.bug.output)-> bug
    review ?(output.answer == 'redo' && nodes.general.output)-> general
    review ?send-> remember -> END
    policy ?else-> take-over -> remember
  nodes:
    - {id: history, ref: recall, input: {limit: 10}}
    - id: classify
      ref: support-classifier
      input: &ticket {message: "{{run.input.message ?? run.input}}", history: "{{nodes.history.output}}"}
      route_on: desk
      min_confidence: 0.75
    - id: ask
      ref: support-ask-desk
      input: {context: "{{run.input.message ?? run.input}}\n\nThe classifier says: {{input.reasoning}}"}
    - {id: invoices, ref: support_invoices, input: {customer: "{{run.input.customer ?? ''}}"}}
    - {id: billing, ref: support-billing, input: {<<: *ticket, invoices: "{{input}}"}}
    - {id: bug, ref: support-bug, input: *ticket}
    - {id: general, ref: support-general, input: *ticket}
    - id: policy
      ref: support_check_draft
      merge: object
      input: {draft: "{{input}}", ticket: "{{run.input}}"}
      forward: "{{output.reply}}"
    - id: review
      ref: ask_human
      input: {question: Send this reply?, options: [send, redo], context: "{{run.input.message ?? run.input}}", draft: "{{input}}"}
      forward: "{{output.value}}"
    - id: take-over
      ref: support-ask-reply
      input: {context: "{{run.input.message ?? run.input}}\n\n{{nodes.policy.output.feedback}}", draft: "{{input}}"}
      forward: "{{output.answer}}"
    - id: remember
      input: {text: "They wrote: {{run.input.message ?? run.input}}\nWe replied: {{input}}"}
      forward: "{{input}}"
