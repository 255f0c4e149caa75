# Stands in for the model. The samples work in any order, in one conversation or in several.
assistant:
  - when: '(?i)^\s*when am i free on thursday\W*$'
    turns:
      - reasoning: The schedule tool works out the gaps, so one call should do.
        calls: [{tool: assistant_schedule, input: {day: Thu}}]
        usage: {input_tokens: 1010, output_tokens: 68}
        duration: 900ms
      - reasoning: It refused the short form, and wants the day's whole name.
        calls: [{tool: assistant_schedule, input: {day: Thursday}}]
        usage: {input_tokens: 1135, output_tokens: 64}
        duration: 800ms
      - reasoning: There are two gaps. Two of the morning's meetings overlap, which is worth a word.
        text: >-
          You are free from 11:00 to 12:30, and from 13:30 to 15:30. Roadmap planning and the supplier call overlap
          from 10:00 to 10:30, so you may want to move one.
        usage: {input_tokens: 1290, output_tokens: 82}
        duration: 1500ms
  - when: '(?i)^\s*ask priya if we can move our one-to-one to thursday at 14:00\W*$'
    turns:
      - reasoning: I need her address, and to know that 14:00 is free.
        calls:
          - {tool: assistant_find_contact, input: {name: Priya}}
          - {tool: assistant_schedule, input: {day: Thursday}}
        usage: {input_tokens: 1022, output_tokens: 112}
        duration: 900ms
      - reasoning: There is one Priya, and 14:00 falls in the afternoon's gap.
        calls:
          - tool: assistant_send_email
            input:
              to: priya@example.com
              subject: Moving our one-to-one
              body: |
                Hi Priya,

                Could we move our one-to-one to Thursday at 14:00?

                Thanks
        usage: {input_tokens: 1296, output_tokens: 134}
        duration: 1200ms
      - when: denied
        text: I have not sent anything. Tell me what to change, and I will draft it again.
        usage: {input_tokens: 1480, output_tokens: 22}
        duration: 800ms
      - text: I have asked Priya about Thursday at 14:00. The email is in this run's output folder.
        usage: {input_tokens: 1480, output_tokens: 44}
        duration: 1s
  - when: '(?i)^\s*what is sam.s address\W*$'
    turns:
      - calls: [{tool: assistant_find_contact, input: {name: Sam}}]
        usage: {input_tokens: 1009, output_tokens: 52}
        duration: 700ms
      - reasoning: Two contacts fit, so I will give both.
        text: >-
          Which Sam? Sam Okafor, the accountant, is sam.okafor@example.com, and Sam Lindqvist at the printers is
          sam.lindqvist@example.org.
        usage: {input_tokens: 1140, output_tokens: 66}
        duration: 1200ms
  - turns:
      - text: This run uses scripted replies, and the script does not know your message. Try one of the samples.
        usage: {input_tokens: 1010, output_tokens: 26}
        duration: 600ms
