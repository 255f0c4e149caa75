"""Steps, definitions and questions written out as blocks of text. Nothing here is a widget."""
