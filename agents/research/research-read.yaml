description: Reads one document of the library, by the path that a search gave.
implementation: read_file
config: {root: data/library}
