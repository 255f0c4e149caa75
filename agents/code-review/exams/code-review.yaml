- name: only the findings that are accepted are remembered
  agent: code-review
  input: main..keep-option
  script: ../scripts/code-review.yaml
  answers:
    accept: ["expired.sh:6: One backup too many expires", "expired.sh:7: An unquoted name is expanded"]
  expect:
    - status == 'done'
    - nodes.tests.output.exit_code != 0
    - nodes.remember.output.length == 2
    - output.includes('expired.sh:6')

- name: nothing is remembered until a person has chosen
  agent: code-review
  input: main..keep-option
  script: ../scripts/code-review.yaml
  expect:
    - status == 'paused'
    - pending[0].cardinality == 'multiple'
    - nodes.remember == null

- name: a sound change asks nobody
  agent: code-review
  input: main..test-few
  script: ../scripts/code-review.yaml
  expect:
    - status == 'done'
    - nodes.tests.output.exit_code == 0
    - nodes.accept.status == 'skipped'
    - nodes.clean.status == 'done'
