agent: research
script: ../scripts/research.yaml
inputs:
  - Should we replace the van with cargo bikes?
  - Is the town round quicker by bike?
