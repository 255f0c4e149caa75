name: helpdesk
description: Classifies a mail, drafts the reply from the help docs, and sends it once a person has reviewed it.
input_schema:
  type: object
  properties:
    from: {type: string}
    subject: {type: string}
    text: {type: string}
  required: [from, subject, text]
graph:
  nodes:
    - {id: mail, value: "From: {{input.from}}\nSubject: {{input.subject}}\n\n{{input.text}}"}
    - {id: sort, ref: helpdesk-sorter, attach: "{{run.attachments}}", route_on: kind, min_confidence: 0.8}
    - id: screen
      ref: ask_human
      input: {question: "Does this need a reply?", options: [reply, ignore], context: "{{nodes.mail.output}}"}
    - {id: write, ref: helpdesk-writer, input: "{{nodes.mail.output}}", attach: "{{run.attachments}}"}
    - id: review
      ref: ask_human
      input: {question: "Send this?", options: [send, redo, drop], context: "{{nodes.mail.output}}", draft: "{{input}}"}
    - {id: send, ref: helpdesk_send, input: {mail: "{{run.input}}", body: "{{input.value}}"}}
    - {id: close, value: No reply was sent.}
  flow: |
    START -> mail -> sort
    sort ?question-> write
    sort ?fault-> write
    sort ?else-> screen
    screen ?reply-> write
    screen ?ignore-> close
    write -> review
    review ?send-> send
    review ?redo-> write
    review ?drop-> close
