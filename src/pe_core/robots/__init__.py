"""How each kind of robot moves, and the safety filter of those that are deployed."""
