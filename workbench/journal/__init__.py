"""The record of every run: events, their fold, and the SQLite store."""
