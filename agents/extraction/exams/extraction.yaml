- name: every PDF reaches the table
  agent: extraction
  input: march
  script: ../scripts/extraction.yaml
  expect:
    - status == 'done'
    - nodes.read.output.length == 3
    - "output.startsWith('Rows: 6.')"
    - "!output.includes('To look at')"

- name: a date that could be two is left for a person
  agent: extraction
  input: april
  script: ../scripts/extraction.yaml
  expect:
    - status == 'done'
    - output.includes('04/05/2026')
    - output.includes('cannot be read as one certain date')

- name: no cell can run as a formula
  agent: extraction
  input: april
  script: ../scripts/extraction.yaml
  expect:
    - nodes.table.output.csv.includes('=1+1')
    - nodes.table.output.csv.includes('"=1+1') == false
