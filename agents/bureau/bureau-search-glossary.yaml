description: >-
  Searches the bureau's glossary with a regular expression, such as (?i)battery|charger. Each line that it gives has
  the English term, a language, the approved translation and a note.
implementation: search_files
config: {root: data/glossary}
