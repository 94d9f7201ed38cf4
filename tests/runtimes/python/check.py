"""Checks Python's frames on real interpreters: check.py --prof PROF [--seconds N] PYTHON...

Each interpreter needs its headers. --seconds is the CPU time of the stress."""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCES = HERE.parents[2] / "src/record"
SUBJECT = HERE / "subject.py"
BUSY = """import time
def busy(end):
    while time.thread_time() < end: sum(range(999))
busy(time.thread_time() + 0.2)"""
BRIEF_THREADS = """import threading, time
def deep(n): return n and deep(n - 1)
def numbers():
    try: yield deep(600)
    finally: deep(600)
def brief(): next(numbers())
end = time.process_time() + 0.7
while time.process_time() < end:
    threads = [threading.Thread(target=lambda: [brief() for _ in range(20)]) for _ in range(4)]
    for each in threads: each.start()
    for each in threads: each.join()
    brief()"""
CALLERS = {
    "numbers": "generators",
    "numbers.<locals>.<genexpr>": "numbers",
    "generators.<locals>.<lambda>": "generators",
    "generators": "repeat",
    "churn": "repeat",
    "unlocked": "repeat",
    "recurse": "repeat|recurse",
    "task": "Handle._run|tasks",
    "repeat": "Thread.run|stress",
}


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def stacks(*options: str) -> dict[str, int]:
    text = run(PROF, "export", "--format", "folded", *options, "-o", "-", "prof.log")
    profile: dict[str, int] = Counter()  # functions of one name give equal lines
    for line in text.splitlines():
        stack, _, value = line.rpartition(" ")
        profile[stack] += int(value)
    return profile


def notes() -> str:
    return run("sh", "-c", '"$0" info prof.log 2>&1', PROF)


def weight(profile: dict[str, int], pattern: str) -> int:
    return sum(value for stack, value in profile.items() if re.search(pattern, stack))


def check_layout(python: str) -> None:
    headers = run(python, "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')")
    run("cc", "-w", "-I", SOURCES, "-I", headers, HERE / "layout.c",
        SOURCES / "sampler/python_layout.c", "-o", "layout")
    run("./layout")


def check_split(python: str) -> None:
    truth = float(run(PROF, "record", "--", python, SUBJECT, "split", 2))
    profile = stacks()
    direct = weight(profile, r"Py_BytesMain;.*;<module>;.*split;.*Job.__init__;Job.compute;spin")
    through_c = weight(profile, r";split;.+;_PyEval_EvalFrameDefault[^;]*;größe;spin")
    share = direct / (direct + through_c)
    print(f"  split: {share:.1%}, truly {truth:.1%}")
    assert abs(share - truth) < 0.03
    assert not weight(stacks("--script-only"), r"split;__init__")
    assert re.search(r"subject.py:1[56]\b", run(PROF, "report", "--lines", "prof.log"))  # the loop
    assert re.search(r"%.*# the line of the call", run(PROF, "annotate", "Job.compute", "prof.log"))


def check_folding() -> None:
    for view in ["report", "--tree"], ["export", "--format", "html", "-o", "-"]:
        folded = run(PROF, *view, "--from", "1s", "prof.log")
        whole = run(PROF, *view, "--from", "1s", "--interpreter", "prof.log")
        assert "Job.compute" in folded and "Job.compute" in whole
        assert "_PyEval_EvalFrameDefault" in whole and "PyEval_EvalCode" in whole
        assert len(folded) < len(whole)
    top = PROF, "top", "--view", "tree", "--cumulative", "--count", 1
    for options, caller in ([], "__libc_start"), (["--interpreter"], "_PyEval_EvalFrameDefault"):
        tree = run(*top, *options, "prof.log")
        assert re.search(caller + r".*\n.* <module> .*\n.* split ", tree), tree
    tree = run(PROF, "report", "--tree", "prof.log")
    assert re.search(r"<module>.*\n.* split .*\n.* Job.__init__ .*\n.* Job.compute", tree), tree


def check_option(python: str) -> None:
    run(PROF, "record", "--no-python", "--", python, SUBJECT, "spin", 0.2)
    profile = stacks()
    assert weight(profile, "_PyEval_EvalFrameDefault") and not weight(profile, ";spin")


def check_heap(python: str) -> None:
    run(PROF, "record", "--heap", "--", python, "-c",
        "import ctypes\ndef big(): ctypes.CDLL(None).malloc(50 << 20)\nbig()")
    assert weight(stacks("--metric", "allocated"), ";<module>;big;") >= 50 << 20
    assert ("its own mimalloc" in notes()) == (variable(python, "Py_GIL_DISABLED") == "1")


def check_waits(python: str) -> None:
    run(PROF, "record", "--wall", "--", python, SUBJECT, "waits", 0.3)
    profile = stacks("--wall", "--script-only")
    assert weight(profile, r"<module>;waits;sleeper$") > 0.25e9
    has_gil = variable(python, "Py_GIL_DISABLED") != "1"
    assert bool(weight(profile, r"spin;\[waiting for the GIL\]$")) == has_gil
    stalls = run(PROF, "report", "--stalls", "20ms", "--limit", 0, "prof.log")
    assert bool(re.search(r"Waiting for the GIL in spin, \d+ times?\n", stalls)) == has_gil, stalls


def check_children(python: str) -> None:
    run(PROF, "record", "--", "sh", "-c", '"$@"; exit', "sh", python, SUBJECT, "children", 0.2)
    profile = stacks("--script-only")
    for method in "fork", "spawn", "forkserver":
        assert weight(profile, f"Process.run;{method};spin") > 0.1e9, method


def check_stress(python: str, seconds: float) -> None:
    run(PROF, "record", "--hz", 5000, "--", python, SUBJECT, "stress", seconds)
    profile = stacks("--script-only")
    for stack in profile:
        frames = ["", *stack.split(";")]
        for caller, callee in zip(frames, frames[1:]):
            expected = callee.replace("made_", "via_") if "made_" in callee else CALLERS.get(callee)
            assert not expected or re.fullmatch(expected, caller), stack
    for part in "made_", "<genexpr>", "unlocked", "recurse", "task", "Process.run;spin":
        assert weight(profile, part), part
    # Only the main thread has work to do outside Python.
    whole = weight(profile, r"^Thread._bootstrap;")
    total = weight(stacks(), r"^(?!_start;|\[(unsampled|lost|libprof))")
    samples = json.loads(run(PROF, "info", "--json", "prof.log"))["samples"]
    print(f"  stress: {samples} samples; {whole / total:.2%} of {total / 1e9:.1f} s in whole stacks")
    assert 0.98 <= whole / total <= 1


def check_subinterpreters(python: str, seconds: float) -> None:
    run(PROF, "record", "--hz", 5000, "--", python, SUBJECT, "subinterpreters", seconds)
    profile = stacks("--script-only")
    inside = weight(profile, r";repeat;subinterpreters.<locals>.visit;<module>;inside$")
    assert inside == weight(profile, "inside") > 0, [each for each in profile if "inside" in each]
    assert weight(profile, "visit$") < inside


def check_full_store(python: str) -> None:
    run(PROF, "record", "--heap", "--", python, SUBJECT, "many_names", 50 << 20)
    profile = stacks("--script-only", "--metric", "allocated")
    assert weight(profile, r"many_names;relay;relay_399;.*;relay_0;")
    assert weight(profile, r"many_names;relay;\[unknown\];.*;relay_800;")
    assert "32 MiB for Python's names are full" in notes()


def variable(python: str, name: str) -> str:
    return run(python, "-c", f"import sysconfig; print(sysconfig.get_config_var('{name}'), end='')")


def check_dlopen(python: str) -> None:
    library = Path(variable(python, "LIBDIR"), f"libpython{variable(python, 'LDVERSION')}.so")
    run("cc", HERE / "loader.c", "-ldl", "-o", "loader")
    command = PROF, "record", "--", "./loader", library, "-c", BUSY
    run(*command)
    remedy = re.search(r"loaded with dlopen.* (LD_PRELOAD=\S+)", notes())
    assert remedy and not weight(stacks(), "busy")
    run("env", remedy[1], *command)
    assert weight(stacks(), ";main;.*;<module>;busy") > 0.1e9 and "dlopen" not in notes()


def check_host(python: str, library: str) -> None:
    def build(*flags: object) -> None:
        run("cc", HERE / "host.c", "-I", SOURCES / "../../include", library, "-pthread",
            f"-Wl,-rpath,{Path(library).parent}", *flags, "-o", "host")

    def record(way: str, code: str = BUSY) -> dict[str, int]:
        run("sh", "-c", '"$@" >prof.log', "sh", "./host", way, code)
        return stacks()

    flags = run(os.path.realpath(python) + "-config", "--includes", "--ldflags", "--embed").split()
    flags.append(f"-Wl,-rpath,{variable(python, 'LIBDIR')}")
    build("-DCLAIMED_VERSION=0x036300f0", *flags)
    profile = record("plain")
    assert weight(profile, ";main;.*_PyEval_EvalFrameDefault") and not weight(profile, "busy")
    assert "an unknown build of 3.99, so its stacks have native frames only" in notes()

    build(*flags)
    assert weight(record("plain"), ";main;.*;<module>;busy") > 0.3e9
    assert not weight(record("unasked"), "busy")
    profile = record("refused")
    assert weight(profile, ";main;.*_PyEval_EvalFrameDefault") and not weight(profile, "busy")
    assert "process_vm_readv is refused" in notes()
    profile = record("lent")
    assert weight(profile, ";main;lend") and weight(profile, ";lend_to_main")
    assert not weight(profile, ";lend.*busy|busy.*;lend")
    assert weight(record("unmapping", BRIEF_THREADS), ";brief;.*numbers;deep;deep")

    if not arguments.static:
        return
    archive = Path(variable(python, "LIBPL"), variable(python, "LIBRARY"))
    others = [flag for flag in flags if not flag.startswith("-lpython")]
    build("-no-pie", "-rdynamic", archive, *others, *variable(python, "MODLIBS").split())
    assert weight(record("plain"), ";main;.*_PyEval_EvalFrameDefault;<module>;busy")
    tree = run(PROF, "report", "--tree", "prof.log")
    assert re.search(r" main .*\n(.*\n)*.* busy ", tree), tree
    assert not re.search(r"PyEval_EvalCode.*\n(.*\n){0,2}.*<module>", tree), tree


def check_numpy(python: str) -> None:
    """The guide's example."""
    run(PROF, "record", "--", python, HERE.parents[2] / "examples/grid.py")
    assert weight(stacks(), ";<module>;.*neighbours;.*distances;.*_multiarray_umath")
    assert re.search(r"%  distances  grid.py:6\n", run(PROF, "report", "--script-only"))
    assert re.search(r"% +7 +offsets = .*\n.*% +8 +return", run(PROF, "annotate", "distances"))


def check_old(python: str) -> None:
    run(PROF, "record", "--", python, SUBJECT, "spin", 0.2)
    assert not weight(stacks(), ";spin")
    assert "older than 3.11" in notes()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--prof", required=True, type=os.path.abspath)
parser.add_argument("--seconds", type=float, default=3)
parser.add_argument("--library", type=os.path.abspath, help="libprof.so, to embed each in a host")
parser.add_argument("--static", action="store_true", help="each has a static library to embed too")
parser.add_argument("--numpy", action="store_true", help="each has numpy")
parser.add_argument("pythons", nargs="+", type=os.path.abspath)
arguments = parser.parse_args()
PROF = arguments.prof
with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    for each in arguments.pythons:
        print(each, flush=True)
        if run(each, "-c", "import sys; print(sys.version_info < (3, 11))") == "True\n":
            check_old(each)
            continue
        check_stress(each, arguments.seconds)
        check_layout(each)
        check_split(each)
        check_folding()
        check_option(each)
        check_waits(each)
        check_children(each)
        check_heap(each)
        check_subinterpreters(each, arguments.seconds / 4)
        check_full_store(each)
        if arguments.library:
            check_host(each, arguments.library)
            check_dlopen(each)
        if arguments.numpy:
            check_numpy(each)
