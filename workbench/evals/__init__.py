"""Tasks with expectations: reading them, running them, and writing a past run as one."""
