"""What a robot senses of the true bodies, and what it remembers."""
