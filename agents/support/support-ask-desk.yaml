description: Asks a person to place a message that the classifier could not.
implementation: ask_human
config:
  question: Which desk should answer this message?
  options: [billing, bug, general]
