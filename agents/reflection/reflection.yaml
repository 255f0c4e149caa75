description: Writes a short piece to a brief, and revises it until a critic passes it.
budget: 1.50
graph:
  flow: |
    START -> write -> critique
    critique ?pass-> END
    critique ?(output.route == 'fail' && visits < 4)-> write
    critique ?else-> give-up
  nodes:
    - {id: write, ref: reflection-writer}
    - id: critique
      ref: reflection-critic
      input: {brief: "{{run.input}}", draft: "{{input}}"}
      forward: "{{input}}"
    - {id: give-up, value: "{{input}}\n\nThis draft did not pass. The critic says: {{nodes.critique.output.feedback}}"}
