#!/usr/bin/env python3
"""cycles.py BUILD_DIR: fails if the files of src/ call one another in a cycle, and shows each.

A file uses another when its object needs a symbol that the other's object defines. So a use of a
variable counts, and a call back through a function pointer does not.
"""
import json
import re
import shlex
import subprocess
import sys
import unittest
from collections import defaultdict
from pathlib import Path

Graph = dict[str, dict[str, list[str]]]  # user -> used file -> symbols


def objects_of(build: Path) -> dict[Path, str]:
    """Maps each object that comes from src/ to the name of its source."""
    cache = (build / "CMakeCache.txt").read_text()
    source = Path(re.findall(r"^CMAKE_HOME_DIRECTORY:\w+=(.*)", cache, re.MULTILINE)[0], "src")
    objects = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        output = Path(entry["directory"], words[words.index("-o") + 1])
        if source in Path(entry["file"]).parents and build / "src" in output.resolve().parents:
            objects[output] = str(Path(entry["file"]).relative_to(source))
    return objects


def symbols_of(path: Path) -> tuple[set[str], set[str]]:
    """Returns the symbols that an object defines for the project, and those that it needs."""
    defined, needed = set(), set()
    for line in subprocess.check_output(["readelf", "-sW", path], text=True).splitlines():
        match line.split():
            case [_, _, _, _, "GLOBAL" | "WEAK", _, "UND", name]:
                needed.add(name)
            # Any other visible symbol stands in for the C library's, which is what callers mean.
            case [_, _, _, _, "GLOBAL" | "WEAK", visibility, _, name]:
                if visibility == "HIDDEN" or name.startswith("prof_"):
                    defined.add(name)
    return defined, needed


def graph_of(build: Path) -> Graph:
    symbols = [(file, *symbols_of(path)) for path, file in objects_of(build).items()]
    graph: Graph = defaultdict(dict)
    for user, _, needed in symbols:
        for name in sorted(needed):
            # The recording and the reading library may each have a function of one name.
            files = [file for file, defined, _ in symbols if name in defined]
            in_group = [file for file in files if file.split("/")[0] == user.split("/")[0]]
            for used in in_group or files:
                graph[user].setdefault(used, []).append(name)
    return dict(graph)


def reachable(graph: Graph, start: str) -> set[str]:
    seen, pending = set(), [start]
    while pending:
        found = graph.get(pending.pop(), {}).keys() - seen
        seen |= found
        pending += found
    return seen


def cycles_in(graph: Graph) -> list[list[str]]:
    """Returns each largest set of files of which every one leads to every other."""
    reach = {file: reachable(graph, file) for file in graph}
    knots = {frozenset(other for other in reach[file] if file in reach.get(other, ()))
             for file in graph}
    return sorted(sorted(knot) for knot in knots if knot)


def describe(graph: Graph, cycle: list[str]) -> str:
    lines = [f"  {user} -> {used}: {' '.join(graph[user][used])}"
             for user in cycle for used in cycle if used in graph[user]]
    return "\n".join([f"{len(cycle)} files are in a cycle:", *lines])


class Cycles(unittest.TestCase):
    def test_a_cycle_is_found_and_described(self) -> None:
        graph = {"a": {"b": ["f"]}, "b": {"c": ["g"]}, "c": {"b": ["h", "i"], "d": ["j"]}}
        self.assertEqual([describe(graph, cycle) for cycle in cycles_in(graph)],
                         ["2 files are in a cycle:\n  b -> c: g\n  c -> b: h i"])

    def test_calls_only_go_down(self) -> None:
        graph = graph_of(Path(sys.argv[1]).resolve())
        self.assertGreater(len(graph), 100, "the objects' symbols were not understood")
        if cycles := cycles_in(graph):
            self.fail("\n" + "\n".join(describe(graph, cycle) for cycle in cycles))


unittest.main(argv=sys.argv[:1], verbosity=2)
