"""From one robot's scan and odometry to its tracks, with no ROS."""
