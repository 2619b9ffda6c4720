# Three Burgers on odometry alone, in a small room with a bin in it. This is the fleet of docs/deployment.md.
format: 1

arena:
  width: 3.0
  height: 2.5
  obstacles:
    - {x: 0.4, y: 0.3, radius: 0.2}

robots:
  - name: tom
    team: pursuer
    profile: turtlebot3_burger
    start: {x: -1.1, y: 0.8, yaw_deg: 0}

  - name: butch
    team: pursuer
    profile: turtlebot3_burger
    start: {x: -1.1, y: -0.8, yaw_deg: 0}

  - name: jerry
    team: evader
    profile: turtlebot3_burger
    start: {x: 0.6, y: -0.5, yaw_deg: 0}
    policy: lookahead  # or `manual`, to drive it yourself on /jerry/cmd_vel_raw
