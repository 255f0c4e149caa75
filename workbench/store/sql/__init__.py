"""The tables and statements that the SQLite store and the PostgreSQL store share."""
