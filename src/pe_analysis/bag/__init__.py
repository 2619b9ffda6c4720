"""Reads, explains and writes rosbag2 bags. Nothing here needs ROS."""
