description: >-
  Searches Rotaberry's help docs with a regular expression, such as (?i)yearly|annual. Gives each matching line with
  its page and line number.
implementation: search_files
config: {root: data/help}
