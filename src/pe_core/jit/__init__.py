"""Turns kernels into machine code with Numba. It knows nothing of games."""
