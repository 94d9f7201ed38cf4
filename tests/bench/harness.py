"""What the benchmark commands share: building, running, and medians with their spread."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("BUILD_DIR", "build")).resolve()
PROF = str(BUILD / "bin/prof")


def build(packages=""):
    script = (
        f". src/cmake/packages.sh && install_packages $BUILD_PACKAGES $EXAMPLE_PACKAGES libcmocka-dev {packages}"
        ' && cmake -S . -B "$1" -DBUILD_TESTING=ON && cmake --build "$1" -j "$(nproc)" --target benchmarks'
    )
    subprocess.run(
        ["sh", "-c", script, "sh", BUILD], cwd=ROOT, check=True, stdout=subprocess.DEVNULL
    )


def program(name):
    return str(BUILD / "tests/bench" / name)


def run(command, environment=None):
    """Returns the figures that the command prints as "name value", with its wall and CPU time."""
    start = time.monotonic()
    with open("stderr.txt", "w") as errors:
        child = subprocess.Popen(
            [str(word) for word in command],
            env={**os.environ, **(environment or {})},
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        )
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    figures = {"wall": time.monotonic() - start, "cpu": usage.ru_utime + usage.ru_stime}
    if status != 0:
        sys.exit(f"{command} failed:\n{output}{Path('stderr.txt').read_text()}")
    for words in map(str.split, output.splitlines()):
        try:
            figures[words[-2]] = float(words[-1])
        except (IndexError, ValueError):
            pass
    return figures


def info(*arguments):
    return json.loads(subprocess.check_output([PROF, "info", "--json", *arguments]))


def interleave(rounds, ways):
    """Runs each of `ways` once in each round. Returns one dictionary of results for each round."""
    return [{name: way() for name, way in ways.items()} for _ in range(rounds)]


def spread(values, digits=2, unit=""):
    values = list(values)
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:.{digits}f}{unit} ({low:.{digits}f} to {high:.{digits}f})"


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))
