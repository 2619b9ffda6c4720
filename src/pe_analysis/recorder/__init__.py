"""The node that writes a bag. It is the only part of the analysis that needs ROS."""
