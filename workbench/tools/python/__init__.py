"""Tools that users write in Python: the decorator, and loading and calling them."""
