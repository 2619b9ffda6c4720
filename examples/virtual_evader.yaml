# Three real pursuers chase an evader that exists only in software. Watch it in RViz, on /pe/markers.
# Each is located in another way, to show all three.
format: 1

arena:
  width: 4.0
  height: 4.0
  frames:  # where the arena's centre is, in each frame that poses arrive in
    world: {x: 0.5, y: -0.25, yaw_deg: 90}
    map: {x: 2.0, y: 2.0}

robots:
  - name: pursuer_0
    team: pursuer
    profile: turtlebot3_burger
    start: {x: -1.5, y: -1.0, yaw_deg: 0}
    pose_source: mocap
    topics: {pose: /vrpn_mocap/pursuer_0/pose}
    marker: {x: -0.03, z: 0.19}  # the rigid body is on the top plate, behind the axle

  - name: pursuer_1
    team: pursuer
    profile: turtlebot3_burger
    cmd_vel_type: Twist
    start: {x: 1.5, y: -1.0, yaw_deg: 90}
    pose_source: amcl

  - name: pursuer_2
    team: pursuer
    profile: turtlebot3_burger
    start: {x: 0.0, y: 1.5, yaw_deg: -90}

  - name: evader_0
    team: evader
    profile: virtual
    start: {x: 0.0, y: 0.0, yaw_deg: 0}
    policy: lookahead
