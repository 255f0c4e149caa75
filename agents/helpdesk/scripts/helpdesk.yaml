# Stands in for the models. Each pattern matches the subject of one sample mail.
helpdesk-sorter:
  - when: &export '(?m)^Subject: Export will not work$'
    turns:
      - output: {reasoning: The screenshot shows error E-204 on a timesheet export., kind: fault, confidence: 0.96}
        usage: {input_tokens: 780, output_tokens: 38}
        duration: 400ms
  - when: &vat '(?m)^Subject: VAT number on invoice$'
    turns:
      - output: {reasoning: The customer asks whether an invoice can be changed., kind: question, confidence: 0.94}
        usage: {input_tokens: 410, output_tokens: 36}
        duration: 400ms
  - when: '(?m)^Subject: Ten thousand leads for your app$'
    turns:
      - output: {reasoning: This is a sales offer., kind: other, confidence: 0.98}
        usage: {input_tokens: 402, output_tokens: 30}
        duration: 400ms
  - turns:
      - output: {reasoning: "The script does not know this mail, so a person has to decide.", kind: other, confidence: 0.1}

helpdesk-writer:
  - when: *export
    turns:
      - reasoning: The text does not say what fails, but the screenshot shows E-204 and a period of a whole year.
        calls: [{tool: helpdesk-search-help, input: {pattern: E-204}}]
        usage: {input_tokens: 1290, output_tokens: 74}
        duration: 500ms
      - calls: [{tool: helpdesk-read-help, input: {path: errors.md}}]
        usage: {input_tokens: 1405, output_tokens: 48}
        duration: 400ms
      - text: |-
          Hello Ana,

          The error in your screenshot, E-204, means that the period is too long: one export covers up to 93 days, and yours spans the whole year.

          Please export each quarter by itself under Reports > Timesheets > Export CSV. The columns are the same in every file, so you can join them in a spreadsheet.

          Rotaberry Support
        usage: {input_tokens: 1570, output_tokens: 92}
        duration: 900ms
      - &again
        text: This is a script, so it cannot take your comment in. With a model, a new draft would stand here.
  - when: *vat
    turns:
      - calls: [{tool: helpdesk-search-help, input: {pattern: (?i)vat}}]
        usage: {input_tokens: 920, output_tokens: 52}
        duration: 500ms
      - calls: [{tool: helpdesk-read-help, input: {path: invoices.md}}]
        usage: {input_tokens: 1040, output_tokens: 48}
        duration: 400ms
      - text: |-
          Hello Tomas,

          Yes, an invoice of the last 60 days can be issued again.

          1. Enter your VAT number under Settings > Billing > Company details.
          2. Open the invoice under Settings > Billing > Invoices, and choose Reissue.

          All later invoices will show the number too.

          Rotaberry Support
        usage: {input_tokens: 1180, output_tokens: 84}
        duration: 900ms
      - *again
  - turns:
      - text: |-
          Hello,

          Thank you for writing. A colleague will follow up.

          Rotaberry Support
      - *again
