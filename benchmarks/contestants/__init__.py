"""One module for each library that `peers.py` times, run in that library's own environment."""
