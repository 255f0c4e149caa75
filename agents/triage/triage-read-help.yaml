description: Reads one page of Rotaberry's help docs, by the path that a search gave.
implementation: read_file
config: {root: data/help}
