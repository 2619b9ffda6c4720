"""The referee: it runs a game over a world, and tells each robot what that robot senses."""
