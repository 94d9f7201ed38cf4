"""Runs each server alone, and then recorded in each way.

A recorded run must give the same results and exit status, get stuck nowhere, and account for the
CPU time that the kernel charged it.
"""

import argparse
import itertools
import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from processes import NOBODY, Command, Failure, Process, free_port, output_of, require, wait_until
from subjects import SUBJECTS, PostgreSQLLocks, Subject

TOLERANCE = 0.03

# Time that is only said to be unsampled adds up too. On a busy machine that is a quarter of it in
# a server with a thread for each connection, as most of those end before their first tick.
LEAST_SAMPLED = 0.6

WAYS = {
    "log": ["-o"],
    "dir": ["--heap", "--rotate", "500ms", "--dir"],
    "wall": ["--wall", "-o"],
}


@dataclass
class Outcome:
    results: list[str]
    cpu_seconds: float


@dataclass
class Log:
    prof: Path
    path: str

    def info(self) -> Any:
        return json.loads(output_of([self.prof, "info", "--json", self.path]))

    def seconds(self) -> float:
        info = self.info()
        return float(info["total_ns"] + info["overhead_ns"]) / 1e9

    def await_seconds(self, seconds: float) -> None:
        wait_until(lambda: self.seconds() >= seconds, "the log to catch up")

    def stacks(self, *options: str) -> str:
        return output_of([self.prof, "export", "--format=folded", *options, self.path])


def serve(subject: Subject, recorder: Command = (), log: Log | None = None) -> Outcome:
    subject.port = free_port()
    command = [*recorder, *subject.command()]
    with Process(command, not subject.drops_root_itself, Path("output.txt")) as server:
        wait_until(lambda: server.has_ended() or subject.is_ready(), "the server to start")
        require(not server.has_ended(), "the server did not start")
        results = subject.load(server)
        if log and subject.exits_unseen:
            # Its exit takes with it what has not been written, as a SIGKILL would.
            log.await_seconds((1 - TOLERANCE / 2) * server.cpu_seconds())
        # From outside, prof is the server's parent, and its own time is in no log.
        recorder_seconds = server.cpu_seconds() if log and subject.cannot_take_library else 0
        subject.stop(server)
        wait_until(server.has_ended, "the server to stop")
        results.append(f"status {server.child.returncode}")
        return Outcome(results, server.cpu_seconds() - recorder_seconds)


def check_left_out(log: Log) -> str:
    info = log.info()
    notes = [note["text"] for note in info["notes"]]
    require(len(notes) == 1 and "was left out: it is a Go" in notes[0], f"the notes are {notes}")
    require(info["total_ns"] == 0, "it is said to be left out, and yet has time")
    return str(notes[0])


def check_accounts(subject: Subject, way: str, log: Log, cpu_seconds: float) -> str:
    info = log.info()
    accounted = log.seconds() / cpu_seconds
    in_kernel = sum(each["ns"] for each in info["losses"] if "in the kernel" in each["reason"])
    sampled = (info["cpu_ns"] + in_kernel) / max(info["total_ns"], 1)
    summary = f"{cpu_seconds:5.2f} s of CPU, {accounted:6.1%} accounted for, {sampled:6.1%} sampled"
    require(abs(accounted - 1) <= TOLERANCE and sampled >= LEAST_SAMPLED, summary)
    require(info["lost_ns"] == 0 and info["lost_wait_ns"] == 0, f"it lost {info['losses']}")
    require(info["warnings"] <= subject.exits_unseen, "the log reads with warnings")
    expected = ("Go exits",) if subject.exits_unseen else ()
    notes = [note["text"] for note in info["notes"] if not note["text"].startswith(expected)]
    require(not notes, f"the log has the notes {notes}")
    require(subject.hot_function in log.stacks(), f"no sample is in {subject.hot_function}")
    if way == "dir":
        require(any(each["heap"] for each in info["recording_list"]), "the heap was not sampled")
    if way == "wall":
        waits = set(log.stacks("--wall").splitlines()) - set(log.stacks().splitlines())
        is_found = any(subject.waiting_function in line for line in waits)
        require(is_found, f"no wait is in {subject.waiting_function}")
    return summary


def compare(subject: Subject, way: str, log: Log, alone: Outcome) -> str:
    outcome = serve(subject, [log.prof, "record", *WAYS[way], log.path, "--"], log)
    require(outcome.results == alone.results, f"it gave {outcome.results}, not {alone.results}")
    if subject.cannot_take_library and "it runs unrecorded" in Path("output.txt").read_text():
        return check_left_out(log)
    require("libprof:" not in Path("output.txt").read_text(), "the library complained")
    return check_accounts(subject, way, log, outcome.cpu_seconds)


def report_failure(name: str, way: str, error: Exception) -> None:
    print(f"FAILED {name:16} {way:4} {error}", flush=True)
    if Path("output.txt").exists():
        print(*Path("output.txt").read_text().splitlines()[-10:], sep="\n", flush=True)


def try_subject(subject: Subject, ways: list[str], prof: Path) -> int:
    """Returns the number of failures."""
    subject.prepare()
    alone = serve(subject)
    failures = 0
    for number, way in enumerate(ways):
        try:
            summary = compare(subject, way, Log(prof, f"{way}-{number}"), alone)
            print(f"ok     {subject.name:16} {way:4} {summary}", flush=True)
        except (Failure, OSError) as error:
            report_failure(subject.name, way, error)
            failures += 1
    return failures


def copy_prof(prof: Path, scratch: Path) -> Path:
    """Another user may not be able to reach the original."""
    prefix = prof.resolve().parents[1]
    names = ["libprof-preload.so", "libprof-heap.so.0"]
    for file in [prof.resolve(), *(path for name in names for path in prefix.glob(f"lib*/**/{name}"))]:
        copy = scratch / file.relative_to(prefix)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return scratch / prof.resolve().relative_to(prefix)


def enter(directory: Path, subject: Subject) -> None:
    directory.mkdir()
    if os.geteuid() == 0 and not subject.drops_root_itself:
        os.chown(directory, NOBODY, NOBODY)
    os.chdir(directory)


def main() -> int:
    names = [kind.name for kind in SUBJECTS] + [PostgreSQLLocks.name]
    parser = argparse.ArgumentParser(prog="tests/real/run", description=__doc__)
    parser.add_argument("--prof", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--long", action="store_true", help="more load, and the lock test")
    parser.add_argument("servers", nargs="*", metavar="SERVER", help=", ".join(names))
    arguments = parser.parse_args()
    plan = [(kind(5 if arguments.long else 1), list(WAYS)) for kind in SUBJECTS]
    if arguments.long or PostgreSQLLocks.name in arguments.servers:
        plan.append((PostgreSQLLocks(1), list(itertools.islice(itertools.cycle(WAYS), 10))))
    for name in set(arguments.servers) - set(names):
        parser.error(f"there is no server {name}; choose from {', '.join(names)}")

    os.umask(0o022)
    scratch = Path(tempfile.mkdtemp(prefix="prof-real-"))
    scratch.chmod(0o755)
    prof = copy_prof(arguments.prof, scratch)
    failures = 0
    for subject, ways in plan:
        if subject.name in (arguments.servers or names):
            enter(scratch / subject.name, subject)
            failures += try_subject(subject, ways, prof)
    if failures:
        print(f"{failures} failed; their logs are in {scratch}")
        return 1
    shutil.rmtree(scratch)
    return 0


if __name__ == "__main__":
    sys.exit(main())
