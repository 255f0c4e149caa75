description: Asks which findings of a review are worth remembering.
implementation: ask_human
config:
  question: Which findings do you accept? Later reviews will recall them.
  cardinality: multiple
