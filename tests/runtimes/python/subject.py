"""Programs for check.py to profile: subject.py NAME SECONDS. Each knows its own true stacks."""

import asyncio
import ctypes
import hashlib
import itertools
import multiprocessing
import sys
import threading
import time
import types


def spin(seconds: float) -> float:
    start = time.thread_time()
    while time.thread_time() < start + seconds:
        for _ in range(50000):
            pass
    return time.thread_time() - start


class Job:
    def __init__(self) -> None:
        self.spent = self.compute()

    def compute(self) -> float:
        return spin(0.6)  # the line of the call


def größe(_: int) -> float:
    return spin(0.4)


def split(seconds: float) -> None:
    direct = through_c = 0.0
    while direct + through_c < seconds:
        direct += Job().spent
        through_c += sum(map(größe, [0]))
    print(direct / (direct + through_c))


def sleeper() -> None:
    time.sleep(0.5)


def waits(seconds: float) -> None:
    sys.setswitchinterval(0.1)
    threads = [threading.Thread(target=spin, args=(seconds,)) for _ in range(2)]
    for thread in threads:
        thread.start()
    sleeper()


def children(seconds: float) -> None:
    for method in "fork", "spawn", "forkserver":
        child = multiprocessing.get_context(method).Process(target=globals()[method], args=[seconds])
        child.start()
        child.join()


def fork(seconds: float) -> None:
    spin(seconds)


def spawn(seconds: float) -> None:
    spin(seconds)


def forkserver(seconds: float) -> None:
    spin(seconds)


def numbers():
    yield from (n * n for n in range(500))


def generators() -> None:
    sorted(numbers(), key=lambda n: -n)


async def task() -> None:
    for _ in range(20):
        await asyncio.sleep(0)


async def tasks() -> None:
    await asyncio.gather(task(), task())


def coroutines() -> None:
    asyncio.run(tasks())


serials = itertools.count()


def churn() -> None:
    """Each made_N is called by via_N alone, and soon gives its address to another."""
    n = next(serials) % 1000
    text = f"def made_{n}():\n for _ in range(3000): pass\ndef via_{n}(): made_{n}()\nvia_{n}()"
    names: dict = {}
    exec(compile(text, "<churn>", "exec"), names)
    names.clear()


def unlocked() -> None:
    hashlib.sha256(bytes(1 << 18))


def recurse(depth: int = 300) -> int:
    return depth and recurse(depth - 1)


def repeat(work, seconds: float) -> None:
    while time.process_time() < seconds:
        work()


def stress(seconds: float) -> None:
    child = multiprocessing.get_context("fork").Process(target=spin, args=(0.1,))
    child.start()
    child.join()
    assert child.exitcode == 0
    for work in generators, coroutines, churn, churn, unlocked, unlocked, recurse:
        # They are still running when the interpreter shuts down.
        threading.Thread(target=repeat, args=(work, 1e9), daemon=True).start()
    repeat(generators, seconds)


def subinterpreters(seconds: float) -> None:
    """Two threads each make, enter and end one after another."""
    module = __import__("_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters")
    turn = threading.Lock()

    def visit() -> None:
        with turn:
            interpreter = module.create()
        module.run_string(interpreter, "def inside():\n for _ in range(2000000): pass\ninside()")
        with turn:
            module.destroy(interpreter)

    other = threading.Thread(target=repeat, args=(visit, seconds))
    other.start()
    repeat(visit, seconds)
    other.join()


def relay(callees: list) -> float:
    return callees.pop()(callees)


def many_names(size: float) -> None:
    """Has 38 MB of names and line tables on its stack, in three goes, and allocates there."""
    malloc = ctypes.CDLL(None).malloc
    table = relay.__code__.co_linetable + bytes(32000)
    for _ in range(3):
        codes = [relay.__code__.replace(co_qualname=f"relay_{next(serials)}", co_linetable=table)
                 for _ in range(400)]
        relay([lambda _: malloc(int(size)), *(types.FunctionType(code, {}) for code in codes)])


if __name__ == "__main__":
    globals()[sys.argv[1]](float(sys.argv[2]))
