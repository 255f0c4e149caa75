# Stands in for the models. Each is sent the message and the history as JSON, which is what the patterns match.
support-classifier:
  - when: '(?i)"message": ?"you charged me twice in march\. i want my money back\W*"'
    turns:
      - output: {reasoning: The customer disputes a charge and asks for a refund., desk: billing, confidence: 0.98}
        usage: {input_tokens: 470, output_tokens: 36}
        duration: 600ms
  - when: &news '(?i)"message": ?"any news\W*".*F-2218.*within two working days'
    turns:
      - output: {reasoning: The history shows an open question about a double charge., desk: billing, confidence: 0.9}
        usage: {input_tokens: 590, output_tokens: 37}
        duration: 600ms
  - when: &upload '(?i)"message": ?"my image upload stops at 99\W*"'
    turns:
      - output: {reasoning: An upload fails to finish., desk: bug, confidence: 0.96}
        usage: {input_tokens: 466, output_tokens: 29}
        duration: 600ms
  - when: &import '(?i)"message": ?"how do i import my subscribers\W*"'
    turns:
      - output: {reasoning: The customer asks how to use a feature., desk: general, confidence: 0.97}
        usage: {input_tokens: 464, output_tokens: 32}
        duration: 600ms
  - turns:
      - output: {reasoning: The script does not know this message., desk: unknown, confidence: 0.1}
        usage: {input_tokens: 465, output_tokens: 30}
        duration: 500ms

support-billing:
  - when: '(?i)^(?=.*"number": ?"F-2218").*"message": ?"you charged me twice in march\. i want my money back\W*"'
    turns:
      - reasoning: F-2217 and F-2218 have the same day and amount. The customer is right, and I want to put it right.
        text: |-
          You are right, and I am sorry: invoices F-2217 and F-2218 both charged you $24.00 on 3 March. We will refund
          the second one today.

          Fernpost Support
        usage: {input_tokens: 560, output_tokens: 104}
        duration: 1600ms
      - reasoning: The refund is not mine to promise. What I can promise is an answer from finance.
        text: |-
          You are right, and I am sorry: invoices F-2217 and F-2218 both charged you $24.00 on 3 March.

          Our finance team will review the second charge and answer you within two working days.

          Fernpost Support
        usage: {input_tokens: 705, output_tokens: 98}
        duration: 1700ms
      - reasoning: The reviewer sent it back. I will keep the facts and make it warmer.
        text: |-
          Thank you for telling us, and I am sorry for the worry: invoices F-2217 and F-2218 both charged you $24.00 on
          3 March. Our finance team will review the second charge and answer you within two working days.

          Fernpost Support
        usage: {input_tokens: 820, output_tokens: 101}
        duration: 1700ms
  - when: *news
    turns:
      - reasoning: We promised an answer from finance. I have nothing newer, so I will stand by that promise.
        text: |-
          Not yet. We told you that our finance team would answer about the second charge, F-2218, within two working
          days of your first message, and that stands. You need not send anything again.

          Fernpost Support
        usage: {input_tokens: 680, output_tokens: 96}
        duration: 1700ms
  - &unknown
    turns:
      - &no-answer
        text: This run uses scripted replies, and the script does not know what this desk would say to your message.
        usage: {input_tokens: 540, output_tokens: 26}
        duration: 700ms
      - *no-answer
      - *no-answer

support-bug:
  - when: *upload
    turns:
      - reasoning: This may be a known fault.
        calls: [{tool: support-search-faults, input: {pattern: "(?i)image|upload"}}]
        usage: {input_tokens: 880, output_tokens: 66}
        duration: 700ms
      - text: |-
          We know of this: images over 5 MB stall at 99%. It will be fixed by Friday.

          Fernpost Support
        usage: {input_tokens: 1000, output_tokens: 38}
        duration: 1s
      - reasoning: I had no source for that date, and I left out the workaround.
        text: |-
          We know of a fault that makes images over 5 MB stall at 99%. Shrink yours to under 5 MB and it should upload.
          If it is smaller already, please tell us its size and which browser you use.

          Fernpost Support
        usage: {input_tokens: 1075, output_tokens: 88}
        duration: 1500ms
  - *unknown

support-general:
  - when: *import
    turns:
      - reasoning: I need the menu's name, and any limits.
        calls: [{tool: support-search-help, input: {pattern: "(?i)import"}}]
        usage: {input_tokens: 860, output_tokens: 64}
        duration: 700ms
      - text: |-
          Go to Audience > Import and choose a CSV file. It needs a column named "email", and can have up to 50,000 rows.

          Fernpost Support
        usage: {input_tokens: 975, output_tokens: 44}
        duration: 1300ms
  - *unknown
