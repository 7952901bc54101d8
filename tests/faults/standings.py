"""Whether each node was open, closed or absent at each moment, by the scheduler itself."""

import threading
import time
from contextlib import suppress

from lab.fleetlab.machine import LabError

OPEN, CLOSED, ABSENT = "open", "closed", "absent"


class Standings:
    def __init__(self, readings):
        """Each of the endless readings has the standing of every member."""
        self._changes = [(0, next(readings))]
        threading.Thread(target=self._follow, args=(readings,), daemon=True).start()

    def _follow(self, readings):
        for reading in readings:
            if reading != self.now:
                self._changes.append((time.time(), reading))

    @property
    def now(self):
        return self._changes[-1][1]

    def of(self, node):
        return self.now.get(node, ABSENT)

    def between(self, start, end):
        changes = list(self._changes)
        first = [reading for since, reading in changes if since <= start][-1]
        return [first, *(reading for since, reading in changes if start < since <= end)]


def polled(read):
    while True:
        with suppress(LabError):  # The controller may be down.
            yield read()
        time.sleep(0.3)


def those(standing, reading):
    return [node for node in reading if reading[node] == standing]
