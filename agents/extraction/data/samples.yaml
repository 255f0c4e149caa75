agent: extraction
script: ../scripts/extraction.yaml
inputs: [march, april, scans]
