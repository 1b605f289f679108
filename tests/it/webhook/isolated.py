"""Runs a command beside a listener on port 7070, and says whether anything connected. For a new network namespace."""

import fcntl, select, socket, struct, subprocess, sys

SIOCSIFFLAGS, UP_AND_RUNNING = 0x8914, 0x41
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", UP_AND_RUNNING))
listener = socket.create_server(("127.0.0.1", 7070))
status = subprocess.call(sys.argv[1:])
was_reached = bool(select.select([listener], [], [], 0)[0])
print("the listener was", "reached" if was_reached else "left alone", file=sys.stderr)
sys.exit(status)
