# No task answers `send`, so that an exam never writes to the outbox.
- name: a question gets a draft from the help docs
  agent: helpdesk
  input: {from: tomas@lind-bakery.example, subject: VAT number on invoice, text: Can last month's still be changed?}
  script: ../scripts/helpdesk.yaml
  answers: {review: drop}
  expect:
    - nodes.sort.output.kind == 'question'
    - nodes.write.output.includes('60 days')
    - nodes.send.status == 'skipped'

- name: a sales offer is left to a person
  agent: helpdesk
  input: {from: offers@leads.example, subject: Ten thousand leads for your app, text: When is a good time?}
  script: ../scripts/helpdesk.yaml
  answers: {screen: ignore}
  expect:
    - nodes.write.status == 'skipped'
    - output == 'No reply was sent.'
