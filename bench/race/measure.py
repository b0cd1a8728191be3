"""Runs a command and prints, as JSON, the resource usage of it and its descendants. Linux only.

Usage: measure.py time|memory COMMAND...
Sampling memory costs CPU, so the two are measured in separate runs.
"""

import ctypes
import glob
import json
import os
import resource
import subprocess
import sys
import time

PR_SET_CHILD_SUBREAPER = 36


def read_text(path):
    try:
        with open(path) as file:
            return file.read()
    except OSError:
        return ""


def get_descendant_megabytes(pid):
    """Proportional set size, which counts a page that processes share once."""
    total = 0
    for child in " ".join(map(read_text, glob.glob(f"/proc/{pid}/task/*/children"))).split():
        sizes = [line.split()[1] for line in read_text(f"/proc/{child}/smaps_rollup").splitlines() if line.startswith("Pss:")]
        total += sum(map(int, sizes)) / 1024 + get_descendant_megabytes(child)
    return total


# As a subreaper, this process adopts orphaned descendants, so their usage is counted too.
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
started = time.monotonic()
process = subprocess.Popen(sys.argv[2:], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
peak = 0
while sys.argv[1] == "memory" and process.poll() is None:
    peak = max(peak, get_descendant_megabytes(os.getpid()))
    time.sleep(0.005)
code = process.wait()
ended = time.monotonic()
try:
    while True:
        os.wait()
except ChildProcessError:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
cpu = usage.ru_utime + usage.ru_stime
times = {"started": started * 1000, "ended": ended * 1000, "cpu": cpu * 1000}
print(json.dumps({"code": code, **times, "memory": peak, "maxRss": usage.ru_maxrss / 1024}))
