#!/usr/bin/python3
"""cluster-on NODE COMMAND...: runs a command on a node of the test cluster, and returns its status.

nsenter would not do: only the descendants of a node's simulator see its cards. So each node runs
`cluster-on --serve NODE`, which starts the command with the caller's folder, environment
and streams.
"""
import json
import os
import select
import signal
import socket
import socketserver
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ["CLUSTER_DIR"])
NOT_FOUND = 127


class Runner(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        _, streams, _, _ = socket.recv_fds(self.request, 1, 3)
        command, folder, environment = json.loads(self.rfile.readline())
        try:
            child = subprocess.Popen(
                command, cwd=folder, env={**environment, "NODE_DIR": os.environ["NODE_DIR"]},
                stdin=streams[0], stdout=streams[1], stderr=streams[2], start_new_session=True)
        except OSError as error:
            os.write(streams[2], f"cluster-on: {error}\n".encode())
            self.wfile.write(b"%d" % NOT_FOUND)
            return
        ready, _, _ = select.select([os.pidfd_open(child.pid), self.request], [], [])
        if self.request in ready:  # the caller has ended
            os.killpg(child.pid, signal.SIGKILL)
            return
        status = child.wait()
        self.wfile.write(b"%d" % (status if status >= 0 else 128 - status))


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


def serve(node: str) -> None:
    path = FOLDER / f"{node}.sock"
    path.unlink(missing_ok=True)
    Server(str(path), Runner).serve_forever()


def run(node: str, command: list[str]) -> int:
    nodes = sorted(path.stem for path in FOLDER.glob("node*.sock"))
    if node not in nodes:
        sys.exit(f"cluster-on: there is no node '{node}'; the nodes are {', '.join(nodes)}")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(str(FOLDER / f"{node}.sock"))
        socket.send_fds(server, [b" "], [0, 1, 2])
        server.sendall(json.dumps([command, os.getcwd(), dict(os.environ)]).encode() + b"\n")
        return int(server.recv(16) or 1)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: cluster-on NODE COMMAND...")
    if sys.argv[1] == "--serve":
        serve(sys.argv[2])
    sys.exit(run(sys.argv[1], sys.argv[2:]))
