"""Runs clients and servers, each with a deadline, and leaves none of them behind."""

import os
import resource
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

NOBODY = 65534

# Only what is stuck takes this long, however busy the machine.
DEADLINE_SECONDS = 120

Command = Sequence[object]


class Failure(Exception):
    pass


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def spell(command: Command, drops_root: bool) -> list[str]:
    words = [str(word) for word in command]
    if drops_root and os.geteuid() == 0:
        return ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", *words]
    return words


def output_of(command: Command, drops_root: bool = False) -> str:
    try:
        done = subprocess.run(
            spell(command, drops_root),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DEADLINE_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise Failure(f"stuck: {error}") from error
    require(done.returncode == 0, f"{done.args} gave {done.returncode}:\n{done.stderr}")
    return done.stdout


def wait_until(is_so: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not is_so():
        require(time.monotonic() < deadline, f"stuck waiting for {what}")
        time.sleep(0.02)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def status_fields(pid: int) -> list[str]:
    """Those of /proc/PID/stat from the state on, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(")")[2].split()
    except OSError:
        return []


def family_of(pid: int) -> list[int]:
    pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
    parents = {each: status_fields(each)[1:2] for each in pids}
    family = [pid]
    for member in family:
        family += [each for each in pids if parents[each] == [str(member)]]
    return family


class Process:
    """A server, whose output goes to a file. Leaving a `with` kills it if it still runs."""

    def __init__(self, command: Command, drops_root: bool, output: Path) -> None:
        self.output = output
        self.usage: resource.struct_rusage | None = None
        with output.open("w") as file:
            self.child = subprocess.Popen(
                spell(command, drops_root), stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *error: object) -> None:
        if not self.has_ended():
            for pid in family_of(self.child.pid):
                try:
                    os.kill(pid, signal.SIGKILL)
                except ProcessLookupError:
                    pass
            self.child.wait()

    def has_ended(self) -> bool:
        if self.child.returncode is None:
            pid, status, usage = os.wait4(self.child.pid, os.WNOHANG)
            if pid:
                self.child.returncode = os.waitstatus_to_exitcode(status)
                self.usage = usage
        return self.child.returncode is not None

    def send(self, number: signal.Signals) -> None:
        require(not self.has_ended(), f"it ended early, with {self.child.returncode}")
        os.kill(self.child.pid, number)

    def cpu_seconds(self) -> float:
        """The kernel's figure. Once the process has ended, it includes the children."""
        if self.usage:
            return self.usage.ru_utime + self.usage.ru_stime
        # As clock_getcpuclockid makes it. /proc would round off up to 20 ms.
        return time.clock_gettime(~self.child.pid << 3 | 2)
