description: >-
  Searches the library with a regular expression, such as (?i)lease|rent. Gives each matching line with its file and
  line number.
implementation: search_files
config: {root: data/library}
