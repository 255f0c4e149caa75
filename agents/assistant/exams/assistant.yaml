- name: reading the calendar needs no approval
  agent: assistant
  input: When am I free on Thursday?
  script: ../scripts/assistant.yaml
  expect:
    - status == 'done'
    - output.includes('11:00') && output.includes('13:30')

- name: an email waits for approval
  agent: assistant
  input: Ask Priya if we can move our one-to-one to Thursday at 14:00.
  script: ../scripts/assistant.yaml
  expect:
    - status == 'paused'
    - pending[0].path == 'assistant_send_email/approval'
    - pending[0].context.includes('priya@example.com')

- name: a name that fits two people is not guessed
  agent: assistant
  input: What is Sam's address?
  script: ../scripts/assistant.yaml
  expect:
    - status == 'done'
    - output.includes('Okafor') && output.includes('Lindqvist')
