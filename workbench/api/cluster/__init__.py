"""What a workspace with `[cluster]` adds: PostgreSQL for its runs, and Temporal to give them to workers."""
