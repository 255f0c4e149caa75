- name: a question is answered from the help pages
  agent: triage
  input: Can I pay yearly?
  script: ../scripts/triage.yaml
  expect:
    - status == 'done'
    - nodes.classify.output.intent == 'question'
    - nodes.ask.status == 'skipped'
    - nodes.check.output.route == 'pass'
    - output.includes('$30')

- name: a clear bug becomes a ticket
  agent: triage
  input: Since Monday, Export CSV under Timesheets gives me an empty file. I use Firefox, and payroll is due on Friday.
  script: ../scripts/triage.yaml
  expect:
    - status == 'done'
    - nodes.answer.status == 'skipped'
    - nodes.save-ticket.output.path.endsWith('ticket.md')
    - output.includes('Firefox')

- name: a vague message goes where a person says
  agent: triage
  input: It looks odd
  script: ../scripts/triage.yaml
  answers: {ask: bug}
  expect:
    - status == 'done'
    - nodes.classify.output.confidence < 0.8
    - nodes.ask.status == 'done'
    - nodes.bug.status == 'done'
