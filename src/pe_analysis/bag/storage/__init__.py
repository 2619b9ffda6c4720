"""Reads the files of a bag, whoever wrote them and however damaged, into raw messages."""
