"""What keys and the command palette do."""
