- name: each sub-question is looked into and sources are named
  agent: research
  input: Is the town round quicker by bike?
  script: ../scripts/research.yaml
  expect:
    - status == 'done'
    - nodes.investigate.output.length == nodes.plan.output.questions.length
    - output.includes('bike-trial.md')

- name: an invented source never reaches the judge
  agent: research
  input: Should we replace the van with cargo bikes?
  script: ../scripts/research.yaml
  expect:
    - nodes.check.visits > nodes.judge.visits
    - "!output.includes('customer-survey.md')"

- name: only what the judge passed is remembered
  agent: research
  input: Should we replace the van with cargo bikes?
  script: ../scripts/research.yaml
  expect:
    - nodes.judge.visits == 2
    - nodes.judge.output.route == 'pass'
    - nodes.remember.output.text.includes('Only for the town round')
