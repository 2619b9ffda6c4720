"""Learners, the training loop and the trainer node."""

SAVING_S = 6.0
"""How long the trainer node has to save its run when it is stopped."""
