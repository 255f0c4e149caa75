"""The sources of events: webhooks, folders, mailboxes and schedules. They read, and keep nothing themselves."""
