"""The `pe` command, and the table of processes behind every launch."""
