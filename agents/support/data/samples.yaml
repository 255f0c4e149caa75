agent: support
script: ../scripts/support.yaml
inputs:
  - {customer: mara@example.com, message: You charged me twice in March. I want my money back.}
  - {customer: mara@example.com, message: "Any news?"}
  - {customer: jon@example.org, message: My image upload stops at 99%.}
  - How do I import my subscribers?
