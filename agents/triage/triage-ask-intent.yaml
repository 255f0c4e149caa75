description: Asks a person what to do with a message that the classifier could not place.
implementation: ask_human
config:
  question: Should this message be handled as a bug or as a question?
  options: [bug, question]
