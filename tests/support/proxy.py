"""Stands between a coordinator and the API server, and makes the faults that a test asks for."""
import http.client
import http.server
import json
import re
import socket
import ssl
import threading

import api


class Proxy(http.server.ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.context = ssl.create_default_context(cafile=api.folder() / "pki/ca.crt")
        self.pod_events_pass = threading.Event()
        self.watches = set()
        self.heal()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def heal(self):
        self.faults = {}
        self.seen = []
        self.pod_events_pass.set()

    def inject(self, pattern, fault):
        """For requests like "POST .*/binding". fault(forward) returns (status, body)."""
        self.faults[pattern] = fault

    def saw(self, pattern):
        return [line for line in self.seen if re.match(pattern, line)]

    def cut_watches(self):
        """Events that were held back are lost."""
        for upstream in list(self.watches):
            upstream.shutdown(socket.SHUT_RDWR)

    def handle_error(self, request, client_address):
        pass  # tests kill the client at any moment


def answer(status):
    return lambda forward: (status, json.dumps({"message": "made up by the test"}).encode())


def lose_the_answer(forward):
    forward()
    return answer(504)(forward)


class Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def open_upstream(self, body):
        upstream = http.client.HTTPSConnection(api.ADDRESS, context=self.server.context)
        upstream.request(self.command, self.path, body, dict(self.headers))
        return upstream.sock, upstream.getresponse()

    def stream(self):
        upstream, response = self.open_upstream(None)
        self.close_connection = True
        self.send_response(response.status)
        self.send_header("Connection", "close")
        self.end_headers()
        self.server.watches.add(upstream)
        try:
            for line in response:
                if self.path.startswith("/api/v1/pods"):
                    self.server.pod_events_pass.wait()
                self.wfile.write(line)
        finally:
            self.server.watches.discard(upstream)

    def relay(self):
        line = f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(line)
        faults = [fault for pattern, fault in list(self.server.faults.items())
                  if re.match(pattern, line)]
        if "watch=1" in self.path and not faults:
            return self.stream()

        def forward():
            _, response = self.open_upstream(body)
            return response.status, response.read()
        status, text = faults[0](forward) if faults else forward()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PATCH = do_DELETE = relay
