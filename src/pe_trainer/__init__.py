"""Learners, the training loop and the trainer node."""
