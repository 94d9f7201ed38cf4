"""Turns a syntax tree back into source, about 30 frames deep, and prints what sampling costs it.

Usage: python_workload.py SECONDS [PROBE native|python]"""

import argparse
import ast
import ctypes
import sys
import time
from pathlib import Path

TREE = ast.parse(Path(argparse.__file__).read_text())


def work(seconds: float) -> float:
    start, end = time.thread_time(), time.monotonic() + seconds
    while time.monotonic() < end:
        ast.unparse(TREE)
    return time.thread_time() - start


def seconds_stopped() -> float:
    """A clock that runs while this thread neither has a CPU nor waits for one."""
    waited_ns = int(Path("/proc/thread-self/schedstat").read_text().split()[1])
    return time.monotonic() - time.thread_time() - waited_ns / 1e9


probe = ctypes.CDLL(sys.argv[2]) if sys.argv[2:] else None
before, after = (ctypes.c_double * 2)(), (ctypes.c_double * 2)()
if probe and probe.probe_start(sys.argv[3] == "python") != 0:
    sys.exit("the recording did not start")
print("ready", flush=True)
work(1)
if probe:
    probe.probe_read(before)
stopped = seconds_stopped()
spent = work(float(sys.argv[1]))
print("stopped_share", (seconds_stopped() - stopped) / spent)
print("own_cpu", time.process_time())
if probe:
    probe.probe_read(after)
    print("handler_share", (after[0] - before[0]) / 1e9 / spent)
    print("collector_share", (after[1] - before[1]) / 1e9 / spent)
    sys.exit(probe.probe_stop() != 0)
