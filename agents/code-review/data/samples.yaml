agent: code-review
script: ../scripts/code-review.yaml
inputs: [main..keep-option, main..test-few]
