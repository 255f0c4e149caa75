description: Searches the help docs with a regular expression, such as (?i)invoice|receipt. Gives each matching line.
implementation: search_files
config: {root: data/help}
