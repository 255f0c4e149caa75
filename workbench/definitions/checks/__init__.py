"""The rules that definitions must keep, beyond the shape of each file."""
