description: Reads the text of a delivery note, with a [page N] heading above each page, and shows scanned pages.
implementation: read_pdf
config: {root: data/pdfs}
