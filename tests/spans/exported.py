"""Adds up a.trace.json and a.firefox.json, and checks that the trace's slices nest."""

import json
from collections import Counter, defaultdict
from pathlib import Path


def add_up_trace() -> str:
    stacks: dict[int, list[str]] = defaultdict(list)
    reached: dict[int, float] = defaultdict(float)
    own_us: Counter[str] = Counter()
    lengths_us: dict[str, float] = defaultdict(float)
    for event in json.loads(Path("a.trace.json").read_text())["traceEvents"]:
        tid, time_us = event["tid"], event["ts"]
        if event["ph"] in "be":
            lengths_us[event["id"]] += time_us if event["ph"] == "e" else -time_us
        if event["ph"] in "BE":
            assert time_us >= reached[tid]
            if stacks[tid]:
                own_us[stacks[tid][-1]] += time_us - reached[tid]
            reached[tid] = time_us
        if event["ph"] == "B":
            stacks[tid].append(event["name"])
        if event["ph"] == "E":
            assert stacks[tid].pop() == event["name"]
    assert not any(stacks.values())
    own = ", ".join(f"{name} {us / 1000:g} ms" for name, us in own_us.most_common() if us)
    return f"{len(lengths_us)} passes, {sum(lengths_us.values()) / 1000:g} ms; {own}"


def add_up_firefox() -> str:
    profile = json.loads(Path("a.firefox.json").read_text())
    tables = [thread["markers"] for thread in profile["threads"]]
    names = [profile["shared"]["stringArray"][name] for table in tables for name in table["name"]]
    ms = sum(sum(table["endTime"]) - sum(table["startTime"]) for table in tables)
    return f"{len(names)} passes, {ms:g} ms; {', '.join(sorted(set(names)))}"


print("trace:", add_up_trace())
print("firefox:", add_up_firefox())
