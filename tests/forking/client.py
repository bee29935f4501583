"""A stand-in for `python`, which has server.py do the work and exits as that work does.

Usage: python -I -S client.py SOCKET (FILE | -c CODE) [ARGUMENT ...]
"""

import marshal
import os
import signal
import socket
import sys


def open_descriptors():
    listed = [int(name) for name in os.listdir("/dev/fd")]  # noqa: PTH208
    # The listing includes the descriptor that was used to make it.
    return [number for number in listed if os.access(f"/dev/fd/{number}", os.F_OK)]


def main(address, *words):
    request = {
        "words": list(words),
        "folder": os.getcwd(),  # noqa: PTH109
        "environment": dict(os.environ),
        "descriptors": open_descriptors(),
    }
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], request["descriptors"])
        connection.sendall(marshal.dumps(request))
        status = int(connection.recv(16))
    if status < 0:
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
