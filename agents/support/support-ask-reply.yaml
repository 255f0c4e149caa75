description: Asks a person to write the reply when a desk keeps breaking the policy.
implementation: ask_human
config:
  question: Three drafts broke the policy. What should the reply say?
