"""One folder for each game. `registry` turns a name or a file into one."""
