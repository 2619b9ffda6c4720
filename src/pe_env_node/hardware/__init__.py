"""The referee of real robots, which runs on the clock."""
