"""One episode at a time, as the nodes play it: the referee's logic and a robot's, with no ROS."""
