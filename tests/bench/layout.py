"""`make bench`: editing a layout of 5,000 machines against one of 500, in one run. It needs no lab."""

import gc
import sys
import time
from functools import partial

from ansible_collections.gpufleet.cluster.plugins.plugin_utils._pai import layout
from timing import medians, show, verdict

SMALL, LARGE = 500, 5000
ROUNDS = 5
# Linear growth gives 10, and quadratic 100.
TARGET = 15.0
HEAD = """\
machine-sku:
  box: {mem: 512Gi, cpu: {vcore: 64}}
machine-list:
  - hostname: master
    hostip: 10.255.0.1
    machine-type: box
    pai-master: "true"
"""
WORKER = """\
  - hostname: {0.hostname}  # a comment
    hostip: {0.hostip}
    machine-type: box
    pai-worker: "true"
"""


def seconds(size):
    """Add a tenth as many machines again, and remove them, so that the batch grows with the file."""
    machines = [layout.NewMachine(f"gpu{n}", f"10.0.{n >> 8}.{n & 255}", "box") for n in range(size + size // 10)]
    text, batch = HEAD + "".join(map(WORKER.format, machines[:size])), machines[size:]
    gc.collect()  # Neither size pays for the other's garbage.
    started = time.process_time()
    grown = layout.add(text, batch)
    shrunk = layout.remove(grown, [machine.hostname for machine in batch])
    elapsed = time.process_time() - started
    if shrunk != text or grown.count("hostname") != 1 + len(machines):
        sys.exit("The edit is wrong.")
    return elapsed


def measure():
    median = medians({size: partial(seconds, size) for size in (SMALL, LARGE)}, ROUNDS)
    for size, taken in median.items():
        show(f"layout of {size:,}, {size // 10} in and out", f"{taken:.2f} s")
    return verdict("ratio", median[LARGE] / median[SMALL], TARGET)


sys.exit(not measure())
