"""A small client for the API server that scripts/control-plane has started."""
import http.client
import json
import os
import ssl
import threading
from pathlib import Path

ADDRESS = "10.96.0.1"
PATCHES = {"merge": "application/merge-patch+json",
           "strategic": "application/strategic-merge-patch+json"}
THREAD = threading.local()


class Refused(Exception):
    pass


def folder():
    return Path(os.environ["CLUSTER_DIR"])


def connect(as_admin=True):
    context = ssl.create_default_context(cafile=folder() / "pki/ca.crt")
    if as_admin:
        context.load_cert_chain(folder() / "pki/admin.crt", folder() / "pki/admin.key")
    return http.client.HTTPSConnection(ADDRESS, context=context, timeout=300)


def send(method, path, body=None, content_type="application/json"):
    for last_try in (False, True):  # the server may have closed the kept connection
        if not getattr(THREAD, "connection", None):
            THREAD.connection = connect()
        try:
            THREAD.connection.request(method, path, body and json.dumps(body),
                                      {"Content-Type": content_type})
            response = THREAD.connection.getresponse()
            text = response.read().decode()
            break
        except (OSError, http.client.HTTPException):
            THREAD.connection = None
            if last_try:
                raise
    if response.status >= 300:
        raise Refused(f"{response.status} {text}")
    return text


def get(path):
    return json.loads(send("GET", path))


def post(path, body):
    return json.loads(send("POST", path, body))


def patch(path, body, kind="merge"):
    return json.loads(send("PATCH", path, body, PATCHES[kind]))


def delete(path):
    send("DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"})


def watch(path):
    """Starts now, and yields (type, object). The server ends a watch that lags, so it resumes."""
    def stream(version):
        connection = connect()
        connection.request("GET", f"{path}?watch=1&resourceVersion={version}")
        return map(json.loads, connection.getresponse())

    def follow(version, events):
        while True:
            for event in events:
                assert event.get("type") in ("ADDED", "MODIFIED", "DELETED"), event
                version = event["object"]["metadata"]["resourceVersion"]
                yield event["type"], event["object"]
            events = stream(version)
    now = get(f"{path}?limit=1")["metadata"]["resourceVersion"]
    return follow(now, stream(now))
