"""The Gazebo world: gz-sim, stepped inside the referee's own process."""
