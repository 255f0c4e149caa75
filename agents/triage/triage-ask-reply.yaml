description: Asks a person to write the reply when no draft rests on the help docs.
implementation: ask_human
config:
  question: The help docs do not back this draft. What should the reply say?
