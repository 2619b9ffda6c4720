"""Actors, which turn observations into actions, and the files that hold them."""
