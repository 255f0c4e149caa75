- name: every section is drafted and the report is saved
  agent: weekly-report
  input: 2026-W11
  script: ../scripts/weekly-report.yaml
  expect:
    - status == 'done'
    - nodes.sections.output.length == 3
    - nodes.save.output.path.endsWith('2026-W11.md')

- name: the figures are those of the data
  agent: weekly-report
  input: 2026-W11
  script: ../scripts/weekly-report.yaml
  expect:
    - output.includes('91.4%') && output.includes('$15,930')
    - nodes.keep.output.text.includes('91.4%')

- name: a week can be written without the report before it
  agent: weekly-report
  input: 2026-W12
  script: ../scripts/weekly-report.yaml
  expect:
    - status == 'done'
    - nodes.edit.input.last_report == null
    - output.includes('95.8%')
