- name: the total is the sum of the prices
  agent: bureau
  input: Our 4,200-word e-bike manual needs German and French. It covers the battery and the torque sensor.
  script: ../scripts/bureau.yaml
  expect:
    - status == 'done'
    - output.includes('$1,218.00')
    - "!output.includes('$1,200.00')"

- name: a term that is not in the glossary is only proposed
  agent: bureau
  input: Our 4,200-word e-bike manual needs German and French. It covers the battery and the torque sensor.
  script: ../scripts/bureau.yaml
  expect:
    - "output.includes('Approved: battery is Akku')"
    - "output.includes('Proposed: torque sensor')"

- name: the plan is still made when the pricer runs out of money
  agent: bureau
  input: >-
    Rush job: a 900-word recall notice about a charger, into Czech, Danish, Dutch, Finnish, French, German, Italian,
    Polish, Spanish and Swedish.
  script: ../scripts/bureau.yaml
  expect:
    - status == 'done'
    - output.includes('not priced')
    - "!output.includes('Total')"
