# Stands in for the models. The check turns back the first notice, and the critic the second.
reflection-writer:
  - when: '(?i)^\s*tell tenants that the water is off on tuesday 12 may, 09:00 to 13:00, to replace a valve\W*$'
    turns:
      - reasoning: A notice from a landlord, so a formal tone.
        text: Please be advised that a valve is being replaced on Tuesday 12 May. We apologise for any inconvenience.
        usage: {input_tokens: 210, output_tokens: 58}
        duration: 1s
      - reasoning: Both phrases can go, and I should mention the water.
        text: We are replacing a valve on Tuesday 12 May. The water will be off that morning.
        usage: {input_tokens: 300, output_tokens: 49}
        duration: 900ms
      - reasoning: The loss of water goes first, with the exact hours. The valve is only the reason.
        text: |-
          No water on Tuesday 12 May, 09:00 to 13:00

          We are turning it off to replace a valve. Please fill a jug or kettle before 09:00.
        usage: {input_tokens: 410, output_tokens: 76}
        duration: 1300ms
  - when: '(?i)^\s*write an out-of-office reply: i am back on 3 june, and noor handles urgent orders\W*$'
    turns:
      - reasoning: The reader wants to know when I will answer, and whom to ask until then.
        text: I am away, and back on 3 June. For an urgent order, please contact Noor.
        usage: {input_tokens: 206, output_tokens: 52}
        duration: 1200ms
  - turns:
      - text: This run uses scripted replies, and the script does not know your brief. Try one of the samples.
        usage: {input_tokens: 205, output_tokens: 25}
        duration: 600ms

reflection-critic:
  - when: The water will be off that morning
    turns:
      - reasoning: A tenant who reads this would expect water at noon.
        output:
          feedback: >-
            "That morning" loses the hours, and misleads, since the water is off until 13:00. The notice also opens
            with the valve, when tenants most need to know that they will have no water.
          route: fail
        usage: {input_tokens: 420, output_tokens: 108}
        duration: 1200ms
  - when: No water on Tuesday 12 May|I am away, and back on 3 June
    turns:
      - reasoning: All the facts of the brief are there, and none is added.
        output: {feedback: It opens with what the reader needs and keeps to the brief., route: pass}
        usage: {input_tokens: 435, output_tokens: 56}
        duration: 800ms
  - turns:
      - output: {feedback: "Not judged: the script does not know this draft.", route: pass}
        usage: {input_tokens: 410, output_tokens: 22}
        duration: 400ms
