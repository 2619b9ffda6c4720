"""Where each real robot is in the arena, from its odometry and its pose source."""
