- name: a good draft passes at once
  agent: reflection
  input: "Write an out-of-office reply: I am back on 3 June, and Noor handles urgent orders."
  script: ../scripts/reflection.yaml
  expect:
    - status == 'done'
    - nodes.write.visits == 1
    - output.includes('3 June') && output.includes('Noor')

- name: a draft without the hours is revised
  agent: reflection
  input: Tell tenants that the water is off on Tuesday 12 May, 09:00 to 13:00, to replace a valve.
  script: ../scripts/reflection.yaml
  expect:
    - nodes.write.visits == 2
    - output.includes('09:00') && output.includes('13:00')

- name: the result is the draft and not the critique
  agent: reflection
  input: Tell tenants that the water is off on Tuesday 12 May, 09:00 to 13:00, to replace a valve.
  script: ../scripts/reflection.yaml
  expect:
    - nodes.critique.output.route == 'pass'
    - nodes.give-up.status == 'skipped'
    - output == nodes.write.output
