description: Reads the expense rules.
implementation: read_file
config: {root: data}
