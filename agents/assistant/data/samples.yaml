agent: assistant
script: ../scripts/assistant.yaml
inputs:
  - When am I free on Thursday?
  - Ask Priya if we can move our one-to-one to Thursday at 14:00.
  - What is Sam's address?
