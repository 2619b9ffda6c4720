"""Real robots, with no ROS: the fleet file, localisation, and the rules for arming and stopping."""
