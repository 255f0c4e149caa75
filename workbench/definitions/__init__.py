"""What users write in files: its models, readers and checks."""
