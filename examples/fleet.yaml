# The default game on four TurtleBot3 Burgers, located by their odometry alone, with the shipped policies.
# Try it with no robots:  pe deploy examples/fleet.yaml --rehearse
# Every key is in docs/fleet.md.
format: 1

arena:  # in metres, with x = 0, y = 0 at its centre
  width: 4.0
  height: 4.0
  obstacles:
    - {x: -0.7, y: 0.8, radius: 0.2}
    - {x: 0.9, y: 0.6, radius: 0.2}
    - {x: 0.1, y: -0.9, radius: 0.2}

robots:
  - name: pursuer_0
    team: pursuer
    profile: turtlebot3_burger
    cmd_vel_type: TwistStamped  # Twist on Humble
    start: {x: -1.5, y: -1.0, yaw_deg: 0}

  - name: pursuer_1
    team: pursuer
    profile: turtlebot3_burger
    cmd_vel_type: TwistStamped
    start: {x: 1.5, y: -1.0, yaw_deg: 90}

  - name: pursuer_2
    team: pursuer
    profile: turtlebot3_burger
    cmd_vel_type: TwistStamped
    start: {x: 0.0, y: 1.5, yaw_deg: -90}

  - name: evader_0
    team: evader
    profile: turtlebot3_burger
    cmd_vel_type: TwistStamped
    start: {x: 0.0, y: 0.0, yaw_deg: 0}
