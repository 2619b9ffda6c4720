"""One robot's perception as a ROS 2 node, which makes its tracks. It needs no compiler."""
