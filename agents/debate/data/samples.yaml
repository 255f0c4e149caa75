agent: debate
script: ../scripts/debate.yaml
inputs:
  - My train was cancelled at 21:30, so I took a 70 dollar taxi home. Can I claim it?
  - I got a parking fine because a client meeting ran late. Can I claim it?
