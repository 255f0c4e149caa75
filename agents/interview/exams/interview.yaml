- name: a full report needs no questions
  agent: interview-bug
  input: >-
    In Firefox on Windows 11, I open a note and choose Share, then PDF. I expect a download, but every time I get
    "Export failed (code 413)".
  script: ../scripts/interview.yaml
  expect:
    - status == 'done'
    - nodes.talk.output.transcript.length == 0
    - output.includes('413')

- name: a vague one waits for the first answer
  agent: interview-bug
  input: The app keeps losing my notes.
  script: ../scripts/interview.yaml
  expect:
    - status == 'paused'
    - pending.length == 1
    - nodes.write == null

- name: the answers reach the report
  agent: interview-bug
  input: The app keeps losing my notes.
  script: ../scripts/interview.yaml
  answers:
    talk/question: I edit a note offline, then reconnect
    talk/question#2: The edit vanishes
    talk/question#3: Android 15, every time
  expect:
    - status == 'done'
    - nodes.talk.output.transcript.length == 3
    - output.includes('Android 15')
