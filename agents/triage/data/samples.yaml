agent: triage
script: ../scripts/triage.yaml
inputs:
  - Can I pay yearly?
  - Since Monday, Export CSV under Timesheets gives me an empty file. I use Firefox, and payroll is due on Friday.
  - It looks odd
  - How do I swap a shift with a colleague?
