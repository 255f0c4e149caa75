agent: reflection
script: ../scripts/reflection.yaml
inputs:
  - Tell tenants that the water is off on Tuesday 12 May, 09:00 to 13:00, to replace a valve.
  - "Write an out-of-office reply: I am back on 3 June, and Noor handles urgent orders."
