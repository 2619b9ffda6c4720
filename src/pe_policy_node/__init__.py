"""One robot's player, as a ROS 2 node that needs only NumPy."""
