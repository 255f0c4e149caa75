description: Searches the help pages with a regular expression, such as (?i)import|csv. Each line is one whole answer.
implementation: search_files
config: {root: data/help}
