- name: an answer cites its section
  agent: course-helper
  input: What is the interquartile range?
  script: ../scripts/course-helper.yaml
  expect:
    - status == 'done'
    - nodes.check.visits == 1
    - output.includes('2-spread.md > The interquartile range')

- name: a false quotation is sent back
  agent: course-helper
  input: Why is the median better than the mean for salaries?
  script: ../scripts/course-helper.yaml
  expect:
    - nodes.answer.visits == 2
    - nodes.check.output.route == 'pass'
    - "!output.includes('robust to outliers')"

- name: it admits what the notes do not say
  agent: course-helper
  input: How large must a random sample be?
  script: ../scripts/course-helper.yaml
  expect:
    - nodes.admit.status == 'done'
    - nodes.note.status == 'skipped'
    - "!output.includes('at least 30')"
