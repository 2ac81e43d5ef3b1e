"""Follows the API server's objects by a watch, and calls it through its outages."""
import contextlib
import http.client
import json
import threading
import time

import api

OUTAGE = (OSError, http.client.HTTPException, api.Refused)
STARTED = time.monotonic()


def now():
    """The seconds since the soak began."""
    return time.monotonic() - STARTED


def patiently(call, *arguments):
    """Outlasts a restart of the API server or of the webhook."""
    deadline = now() + 180
    while True:
        try:
            return call(*arguments)
        except OUTAGE as error:
            if str(error).startswith(("404", "409")):  # an earlier try has landed
                return None
            if now() > deadline:
                raise
            time.sleep(0.5)


class Mirror:
    """A copy of a collection. Its thread calls on_change(time, old, new) for each change, with None
    as `old` for a new object, and as `new` for one that went while the watch was down."""

    def __init__(self, path, selector="", on_change=lambda *_: None):
        self.path = f"{path}?labelSelector={selector}"
        self.on_change = on_change
        self.objects = {}  # by UID; replaced and never changed, so that any thread may read it
        self.version = None
        self.list()
        threading.Thread(target=self.follow, daemon=True).start()

    def list(self):
        listing = api.get(self.path)
        old, self.objects = self.objects, {it["metadata"]["uid"]: it for it in listing["items"]}
        for uid in old.keys() | self.objects.keys():
            self.on_change(now(), old.get(uid), self.objects.get(uid))
        self.version = listing["metadata"]["resourceVersion"]

    def apply(self, kind, item):
        objects, uid = dict(self.objects), item["metadata"]["uid"]
        old = objects.pop(uid, None)
        self.objects = objects if kind == "DELETED" else {**objects, uid: item}
        self.on_change(now(), old, item)
        self.version = item["metadata"]["resourceVersion"]

    def watch(self):
        with contextlib.closing(api.connect()) as connection:
            connection.request("GET", f"{self.path}&watch=1&resourceVersion={self.version}")
            for event in map(json.loads, connection.getresponse()):
                if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                    self.version = None  # the server cannot go on from there
                    return
                self.apply(event["type"], event["object"])

    def follow(self):
        while True:
            with contextlib.suppress(*OUTAGE, json.JSONDecodeError):
                if self.version is None:
                    self.list()
                self.watch()
            time.sleep(0.1)
