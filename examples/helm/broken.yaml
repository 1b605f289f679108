# No port is this high.
port: 80800
