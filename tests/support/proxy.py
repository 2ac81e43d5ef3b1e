"""Stands between a coordinator and the API server, and makes the faults that a test asks for."""
import contextlib
import http.client
import http.server
import json
import re
import socket
import ssl
import threading
import time

import api


class Proxy(http.server.ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Relay)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.context = ssl.create_default_context(cafile=api.folder() / "pki/ca.crt")
        self.pod_events_pass = threading.Event()
        self.watches = {}
        self.heal()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def heal(self):
        self.faults = {}
        self.seen = []
        self.times = []
        self.silenced = []
        self.login = {}  # headers that it adds, for a client that sends no token over plain HTTP
        self.prefix = ""  # as Rancher has, before each path
        self.pod_events_pass.set()

    def inject(self, pattern, fault):
        """For requests like "POST .*/binding". fault(forward) returns (status, body) and
        perhaps headers."""
        self.faults[pattern] = fault

    def saw(self, pattern):
        return [line for line in self.seen if re.match(pattern, line)]

    def writes(self):
        """All but those of usage and reports, which the clock brings about."""
        return self.saw("(POST|PATCH|DELETE) (?!.*/(usagerecords|projectreports))")

    def times_of(self, pattern):
        return [at for at, line in self.times if re.match(pattern, line)]

    def cut_watches(self):
        """Events that were held back are lost."""
        for upstream in list(self.watches):
            with contextlib.suppress(OSError):  # it has just ended by itself
                upstream.shutdown(socket.SHUT_RDWR)

    def silence_watches(self, pattern):
        """Those that are open now stay open, and pass nothing more."""
        self.silenced += [it for it, line in list(self.watches.items()) if re.match(pattern, line)]
        assert self.silenced

    def handle_error(self, request, client_address):
        pass  # tests kill the client at any moment


def answer(status, retry_after=None):
    headers = {"Retry-After": retry_after} if retry_after else {}
    body = json.dumps({"message": "made up by the test"}).encode()
    return lambda forward: (status, body, headers)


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
        headers = {name: value for name, value in self.headers.items() if name != "Accept-Encoding"}
        upstream.request(self.command, self.path, body, {**headers, **self.server.login})
        return upstream.sock, upstream.getresponse()

    def stream(self):
        upstream, response = self.open_upstream(None)
        self.close_connection = True
        self.send_response(response.status)
        self.send_header("Connection", "close")
        self.end_headers()
        self.server.watches[upstream] = f"{self.command} {self.path}"
        try:
            for line in response:
                if self.path.startswith("/api/v1/pods"):
                    self.server.pod_events_pass.wait()
                if upstream in self.server.silenced:
                    break
                self.wfile.write(line)
            if upstream in self.server.silenced:
                self.rfile.read()  # until the client gives up
        finally:
            del self.server.watches[upstream]

    def relay(self):
        if not self.path.startswith(self.server.prefix):
            return self.send_error(404)
        self.path = self.path.removeprefix(self.server.prefix)
        line = f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(line)
        self.server.times.append((time.monotonic(), line))
        faults = [fault for pattern, fault in list(self.server.faults.items())
                  if re.match(pattern, line)]
        if "watch=1" in self.path and not faults:
            return self.stream()

        def forward():
            _, response = self.open_upstream(body)
            return response.status, response.read()
        status, text, *headers = faults[0](forward) if faults else forward()
        self.send_response(status)
        for name, value in dict(*headers).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay
