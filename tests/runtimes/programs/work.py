"""Spends its time three calls deep, and prints its pid."""
import os
import time


def leaf() -> int:
    return sum([i * i for i in range(20000)])


def middle() -> None:
    leaf()


def top() -> None:
    end = time.process_time() + 0.3
    while time.process_time() < end:
        middle()


top()
print(os.getpid())
