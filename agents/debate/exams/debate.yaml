- name: a majority needs no judge
  agent: debate
  input: I got a parking fine because a client meeting ran late. Can I claim it?
  script: ../scripts/debate.yaml
  expect:
    - status == 'done'
    - nodes.judge.status == 'skipped'
    - "output.startsWith('Verdict: refused')"

- name: a tie goes to the judge
  agent: debate
  input: My train was cancelled at 21:30, so I took a 70 dollar taxi home. Can I claim it?
  script: ../scripts/debate.yaml
  expect:
    - status == 'done'
    - nodes.vote.output.route == 'tie'
    - nodes.judge.input.opinions.length == 3
    - nodes.judge.output.verdict == 'unclear'

- name: each debater reads the rules and quotes a real one
  agent: debate
  input: I got a parking fine because a client meeting ran late. Can I claim it?
  script: ../scripts/debate.yaml
  expect:
    - nodes.literalist.input == nodes.pragmatist.input
    - nodes.rules.output.includes(nodes.literalist.output.quote)
    - nodes.rules.output.includes(nodes.pragmatist.output.quote)
    - nodes.rules.output.includes(nodes.auditor.output.quote)
