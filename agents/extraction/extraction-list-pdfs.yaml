description: Lists the files in a folder of delivery notes.
implementation: list_files
config: {root: data/pdfs}
