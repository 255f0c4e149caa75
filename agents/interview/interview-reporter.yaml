description: Asks a person about a bug until an engineer could reproduce it.
implementation: interview
config:
  max_turns: 6
  goal: >-
    Learn enough for an engineer to reproduce a bug: the steps that lead to it, what the person expected, what happened
    instead (with the exact words of any error), their device or browser, and how often it happens. They may not be
    technical, so ask what they did and saw, in everyday words, and never for a cause. Accept "I don't know". Offer no
    fixes, and never ask for a password or other secret.
