# The berth-probe program.
