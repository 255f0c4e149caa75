"""The store as one SQLite file. All the SQL is in this package."""
