# `seek` on three stock TurtleBot3 Burgers in the example room. Each finds itself, and the evader, with its lidar.
# Try it with no robots:  pe deploy examples/room_fleet.yaml --rehearse
# and in another terminal:  pe start --wait 60 --episodes 20
format: 2

arena:
  map: room.yaml  # places are in its frame, as RViz shows them

robots:
  - name: tom
    team: pursuer
    profile: turtlebot3_burger
    start: {x: -0.5, y: -0.2, yaw_deg: 90}

  - name: butch
    team: pursuer
    profile: turtlebot3_burger
    start: {x: 0.8, y: 0.4, yaw_deg: 0}

  - name: jerry
    team: evader
    profile: turtlebot3_burger
    start: {x: 3.4, y: 3.4, yaw_deg: 180}
    # marker_diameter: 0.1  # if it wears a paper collar
    # policy: manual  # to drive it yourself on /jerry/cmd_vel_raw
