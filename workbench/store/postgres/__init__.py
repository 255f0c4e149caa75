"""The store of a cluster: what PostgreSQL needs besides the SQL that it shares with SQLite."""
