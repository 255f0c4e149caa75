agent: weekly-report
script: ../scripts/weekly-report.yaml
inputs: [2026-W11, 2026-W12]
