"""Turns a bag's messages into robots and episodes, all on one clock."""
