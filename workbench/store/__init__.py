"""Where runs are kept: the `Store` protocol, and the log that appends to a run's hash chain."""
