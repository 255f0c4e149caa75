"""Forks and breakpoints. Both are interceptors around the ordinary step."""
