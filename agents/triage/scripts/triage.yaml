# Stands in for the models. Each pattern matches one whole sample message, so that no other text gets its answer.
triage-classifier:
  - when: &yearly '(?i)^\s*can i pay yearly\W*$'
    turns:
      - output:
          reasoning: The customer asks about a way to pay, and reports no fault.
          intent: question
          confidence: 0.97
        usage: {input_tokens: 512, output_tokens: 41}
        duration: 600ms
  - when: &export '(?i)^\s*since monday, export csv under timesheets gives me an empty file\. i use firefox, and payroll is due on friday\W*$'
    turns:
      - output:
          reasoning: A named feature, the timesheet export, has been giving an empty file since Monday.
          intent: bug
          confidence: 0.96
        usage: {input_tokens: 536, output_tokens: 46}
        duration: 600ms
  - when: &vague '(?i)^\s*it looks odd\W*$'
    turns:
      - output:
          reasoning: Something may be displayed wrongly, but the message does not say what or where.
          intent: bug
          confidence: 0.4
        usage: {input_tokens: 510, output_tokens: 44}
        duration: 600ms
  - when: &swap '(?i)^\s*how do i swap a shift with a colleague\W*$'
    turns:
      - output:
          reasoning: The customer asks how to use a feature, and reports no fault.
          intent: question
          confidence: 0.98
        usage: {input_tokens: 517, output_tokens: 40}
        duration: 600ms
  - turns:
      - output:
          reasoning: The script does not know this message, so a person has to decide.
          intent: other
          confidence: 0.1
        usage: {input_tokens: 520, output_tokens: 40}
        duration: 500ms

triage-ticket-writer:
  - when: *export
    turns:
      - reasoning: >-
          Payroll depends on this export, so the severity is high. The browser and the first day are known. The date
          range is not, so I will list it as a thing to ask.
        text: |-
          # Timesheet export gives an empty CSV file

          **Severity:** high, since the customer's payroll is due on Friday

          ## What happens
          Since Monday, exporting timesheets in Firefox gives an empty file.

          ## Steps to reproduce
          1. Open Timesheets in Firefox.
          2. Choose Export CSV.

          ## Still to ask
          - Which dates were selected?
          - Is the file wholly empty, or does it have a header row?
          - Does it happen in another browser?

          ## In the customer's words
          > Since Monday, Export CSV under Timesheets gives me an empty file. I use Firefox, and payroll is due on Friday.
        usage: {input_tokens: 348, output_tokens: 214}
        duration: 2s
  - when: *vague
    turns:
      - reasoning: The report names no screen and no symptom. The ticket can only say so, and list what to ask.
        text: |-
          # Something "looks odd", place unknown

          **Severity:** unknown, since the report does not say what is affected

          ## What happens
          Not given.

          ## Steps to reproduce
          Not given.

          ## Still to ask
          - Which screen is it, on the web or on a phone?
          - What did they expect to see? A screenshot would help.

          ## In the customer's words
          > It looks odd
        usage: {input_tokens: 322, output_tokens: 131}
        duration: 1500ms
  - turns:
      - text: |-
          # Placeholder ticket

          This run uses scripted replies, and the script has no ticket for your message. With a real model, this file
          would hold a title, a severity, the steps to reproduce the fault and the questions still to ask.
        usage: {input_tokens: 330, output_tokens: 52}
        duration: 1s

triage-reply-writer:
  - when: *yearly
    turns:
      - reasoning: This is about billing. The docs could say either "yearly" or "annual", so I will search for both.
        calls: [{tool: triage-search-help, input: {pattern: "(?i)yearly|annual"}}]
        usage: {input_tokens: 1034, output_tokens: 86}
        duration: 900ms
      - reasoning: The billing page has it. I will read all of it, in case there are conditions.
        calls: [{tool: triage-read-help, input: {path: billing.md}}]
        usage: {input_tokens: 1196, output_tokens: 72}
        duration: 700ms
      - text: |-
          Hello,

          Yes, you can. Paid yearly, the Team plan costs $30 a person instead of $3 a month, which saves you two months.

          > You can pay yearly instead, at $30 a person, which saves two months.

          The account's owner can switch under Settings > Billing > Change plan, and we credit what is left of the
          current month. You can pay by card or by bank transfer.

          Rotaberry Support
        usage: {input_tokens: 1412, output_tokens: 84}
        duration: 1800ms
  - when: *swap
    turns:
      - reasoning: I need the exact steps for a swap, and any limits on it.
        calls: [{tool: triage-search-help, input: {pattern: "(?i)swap"}}]
        usage: {input_tokens: 1039, output_tokens: 71}
        duration: 800ms
      - reasoning: The shifts page covers it, and mentions approval. I will read the whole page.
        calls: [{tool: triage-read-help, input: {path: shifts.md}}]
        usage: {input_tokens: 1224, output_tokens: 70}
        duration: 700ms
      - text: |-
          Hello,

          Open the shift, choose Offer swap and pick your colleague. You can do that until 2 hours before it starts.

          > To swap a shift, open it, choose Offer swap and pick a colleague.

          Once they accept, a manager has to approve the swap, unless your team has turned approval off. Until then the
          shift is still yours.

          Rotaberry Support
        usage: {input_tokens: 1398, output_tokens: 73}
        duration: 1600ms
  - when: *vague
    turns:
      - &ask-back
        reasoning: There is nothing to look up yet. I have to ask what they are seeing.
        text: |-
          Hello,

          Thanks for letting us know. Which screen looks odd, and what did you expect to see there? A screenshot would
          help, and so would knowing whether you use the web or the phone app.

          Rotaberry Support
        usage: {input_tokens: 1032, output_tokens: 78}
        duration: 1400ms
      - <<: *ask-back
        reasoning: No page can bear on so vague a message. I will keep the draft, and let a colleague decide.
  - turns:
      - &unknown
        text: |-
          This run uses scripted replies, and the script has no answer to your message. A real model would search the
          help docs at this point, and draft a reply from what it found.
        usage: {input_tokens: 1040, output_tokens: 44}
        duration: 1s
      - *unknown
