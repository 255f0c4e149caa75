description: Reads one page of the help docs, by the path that a search gave.
implementation: read_file
config: {root: data/help}
