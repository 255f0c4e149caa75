agent: helpdesk
script: ../scripts/helpdesk.yaml
inputs:
  - from: Tomas Lind <tomas@lind-bakery.example>
    subject: VAT number on invoice
    text: Our accountant needs our VAT number on last month's invoice. Can that still be changed?
  - from: Growth Partners <offers@leads.example>
    subject: Ten thousand leads for your app
    text: We can triple your sign-ups in a week. When is a good time for a call?
