# A Nav2 map of an L-shaped lab, with a side room behind two doors, an island bench and a table.
image: room.png
mode: trinary
resolution: 0.05
origin: [-2.2, -1.9, 0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.25
