"""From the files of a workspace to validated models, keeping each field's line for messages."""
