# `seek` on three TurtleBot3 Burgers in the example room. Each runs Nav2's AMCL on that map.
# Try it with no robots:  pe deploy examples/room_fleet.yaml --rehearse
format: 2

arena:
  map: room.yaml  # places are in its frame, as RViz shows them

robots:
  - name: tom
    team: pursuer
    profile: turtlebot3_burger
    pose_source: amcl
    start: {x: -0.5, y: -0.2, yaw_deg: 90}

  - name: butch
    team: pursuer
    profile: turtlebot3_burger
    pose_source: amcl
    start: {x: 0.8, y: 0.4, yaw_deg: 0}

  - name: jerry
    team: evader
    profile: turtlebot3_burger
    pose_source: amcl
    start: {x: 3.4, y: 3.4, yaw_deg: 180}
    # policy: manual  # to drive it yourself on /jerry/cmd_vel_raw
