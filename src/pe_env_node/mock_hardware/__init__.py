"""Simulated bases behind real robots' interfaces, on the clock: a rehearsal's robots, and virtual ones."""
