- name: a promised refund is sent back to its desk
  agent: support
  input: {customer: mara@example.com, message: You charged me twice in March. I want my money back.}
  script: ../scripts/support.yaml
  answers: {review: send}
  expect:
    - status == 'done'
    - nodes.billing.visits == 2
    - output.includes('F-2218')
    - "!output.includes('We will refund')"

- name: a reviewer sends a draft back, and edits the next
  agent: support
  input: {customer: mara@example.com, message: You charged me twice in March. I want my money back.}
  script: ../scripts/support.yaml
  answers:
    review: {answer: redo, feedback: Be warmer.}
    review#2: {answer: send, value: "Sorry, Mara. Finance will answer you about F-2218 within two working days."}
  expect:
    - nodes.billing.visits == 3
    - output.startsWith('Sorry, Mara.')

- name: a how-to question reads no invoices
  agent: support
  input: How do I import my subscribers?
  script: ../scripts/support.yaml
  answers: {review: send}
  expect:
    - status == 'done'
    - nodes.general.status == 'done'
    - nodes.invoices.status == 'skipped'

- name: a follow-up with no history reaches a person
  agent: support
  input: {customer: mara@example.com, message: "Any news?"}
  script: ../scripts/support.yaml
  expect:
    - nodes.history.output == []
    - status == 'paused'
    - pending[0].path == 'ask'
