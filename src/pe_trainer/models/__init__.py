"""Actors and critics in torch. `pe_core.policies` has each actor again, in NumPy."""
