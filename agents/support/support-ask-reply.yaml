description: Asks a person to write the reply when the drafts of a desk keep failing the check.
implementation: ask_human
config:
  question: The drafts keep failing the check. What should the reply say?
