description: Searches the known faults with a regular expression, such as (?i)image|upload. Each line is one whole fault.
implementation: search_files
config: {root: data/faults}
