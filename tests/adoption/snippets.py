"""snippets.py CMAKE BUILD_DIR LIBDIR: tries each fenced block of README.md and docs/.

A block's language says how; docs/contributing.md lists them.
"""
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent.parent
CMAKE, BUILD, LIBDIR = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
PROF_COMMAND = re.compile(r"(?:^|[(|&;]|ssh \w+) *prof ([a-z]+)(.*?)(?= -- |[|&;)]|$)", re.MULTILINE)
NOT_CODE = {"text", "alloy", "ini", "yaml"}
HANG_SECONDS = 120
PATIENTLY = 'patiently() { for _ in {1..100}; do eval "$1" && return; sleep 0.2; done; false; }'
scratch = tempfile.TemporaryDirectory()
prefix = Path(scratch.name, "prefix")
files = Path(scratch.name, "files")


def run(script, folder):
    """Runs a script, and then ends whatever it left in the background."""
    environment = dict(os.environ, BROWSER="true", TMPDIR=str(folder),
                       PATH=f"{prefix}/bin:{os.environ['PATH']}",
                       PKG_CONFIG_PATH=f"{prefix}/{LIBDIR}/pkgconfig",
                       LD_LIBRARY_PATH=f"{prefix}/{LIBDIR}", CMAKE_PREFIX_PATH=str(prefix),
                       PPROF_TMPDIR=str(folder))
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        shell = subprocess.Popen(["bash", "-e", "-c", script], cwd=folder, env=environment,
                                 stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                 start_new_session=True)
        try:
            status = shell.wait(HANG_SECONDS)
        finally:
            try:
                os.killpg(shell.pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        output.seek(0)
        text = output.read()
    if status != 0:
        raise AssertionError(f"status {status} from:\n{script}\n{text}")
    return text


def setUpModule():
    """Installs libprof, and makes the files that snippets may name."""
    files.mkdir()
    run(f"{CMAKE} --install {BUILD} --prefix {prefix}", files)
    (files / "examples").symlink_to(CHECKOUT / "examples")
    shutil.copy(HERE / "users/main_job.c", files / "main.c")
    (files / "build").symlink_to(BUILD)
    (files / "my-service").write_text("#!/bin/sh\nwhile :; do :; done\n")
    (files / "my-service").chmod(0o755)
    (files / "configure").write_text("#!/bin/sh\nuname | grep Linux\n")
    (files / "configure").chmod(0o755)
    (files / "app.js").write_text("for (let i = 0; i < 1e8; i++);\n")
    # cli.md annotates a function of this name.
    run("cc -g -Duser_work=find_entry main.c -o my-program $(pkg-config --cflags --libs prof prof-reader)\n"
        "prof record --wall ./my-program\n"
        "for name in before after main branch stall; do cp prof.log $name.log; done", files)


def check_c(code, folder):
    """A snippet that includes headers must include all that it needs."""
    includes = re.findall(r"^#include.*", code, re.MULTILINE)
    body = re.sub(r"^#include.*", "", code, flags=re.MULTILINE)
    if not re.search(r"^\w[^;=]*\)\n\{", body, re.MULTILINE):
        body = f"void snippet(void)\n{{\n{body}}}\n"
    includes = includes or [f'#include "{HERE}/snippet_context.h"']
    (folder / "snippet.c").write_text("\n".join([*includes, "void work(void);", body]))
    run("cc -c snippet.c -Wall -Wextra -Wno-unused -Werror $(pkg-config --cflags prof)", folder)


def check_cmake(code, folder):
    start = "cmake_minimum_required(VERSION 3.18)\nproject(app C)\nadd_executable(app main.c)\n"
    (folder / "CMakeLists.txt").write_text(start + code)
    run(f"{CMAKE} -B app -DFETCHCONTENT_SOURCE_DIR_PROF={CHECKOUT}", folder)


def check_console(code, folder):
    commands = re.findall(r"^\$ (.*)", code, re.MULTILINE)
    assert commands, "a console block has no command after a $"
    check_sh("\n".join(commands), folder)


def check_shell(code, folder):
    """For what a test cannot run: its syntax, the scripts that it names, and its uses of prof."""
    run(f"bash -n -c {shlex.quote(code)}", folder)
    code = re.sub(r"(^| )#.*", "", code.replace("\\\n", " "), flags=re.MULTILINE)
    for script in re.findall(r"^(?:\.ci|examples|tests)/(?!node_modules)\S+", code, re.MULTILINE):
        assert os.access(CHECKOUT / script, os.X_OK), f"{script} is not a program"
    for command, rest in PROF_COMMAND.findall(code):
        known = run(f"prof {command} --help", folder).replace(",", " ").split()
        for option in re.findall(r" (--?[a-z][a-z-]*)", rest):
            assert option in known, f"prof {command} has no option {option}"


def skip_unless_possible(code):
    for tool in re.findall(r"\b(go|jq|node|sqlite3) ", code):
        if not shutil.which(tool):
            raise unittest.SkipTest(f"{tool} is missing")
    for example in re.findall(r"\bbuild/(examples/\w+)", code):
        if (CHECKOUT / f"{example}.c").exists() and not (BUILD / example).exists():
            raise unittest.SkipTest(f"{example} was not built")
    for port in re.findall(r"--port (\d+)", code):
        try:
            socket.create_server(("127.0.0.1", int(port))).close()
        except OSError as error:
            raise unittest.SkipTest(f"port {port} is not free: {error}")


def check_sh(code, folder):
    """A person gives a command in the background time to start, so later ones get several tries."""
    check_shell(code, folder)
    skip_unless_possible(code)
    script = [PATIENTLY]
    has_background = False
    for line in code.replace("\\\n", " ").splitlines():
        if re.search(r"[^&]&( +#.*)?$", line):
            has_background = True
        elif has_background:
            line = "patiently " + shlex.quote(line)
        script.append(line)
    run("\n".join(script), folder)


CHECKS = {"c": check_c, "cmake": check_cmake, "console": check_console, "sh": check_sh,
          "shell": check_shell}


def check(language, code):
    assert language in CHECKS, f"the fence's language is '{language}': see docs/contributing.md"
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(files, folder, symlinks=True, dirs_exist_ok=True)
        CHECKS[language](code, Path(folder))


class Snippets(unittest.TestCase):
    def test_wrong_snippets_are_caught(self):
        for language, code in [("", "true\n"), ("c", "prof_enable(fd);\n"),
                               ("sh", "prof report missing.log\ntrue\n"),
                               ("console", "$ prof nonsense\n"), ("shell", "tests/nothing\n"),
                               ("shell", "prof top --nothing 1\n")]:
            with self.subTest(code), self.assertRaises(AssertionError):
                check(language, code)


def add_tests_of(page):
    text = page.read_text()
    for block in FENCE.finditer(text):
        line = text.count("\n", 0, block.start()) + 1
        if block[1] not in NOT_CODE:
            setattr(Snippets, f"test_{page.stem}_line_{line}",
                    lambda _, block=block: check(block[1], textwrap.dedent(block[2])))


for each in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]:
    add_tests_of(each)
unittest.main(argv=sys.argv[:1], verbosity=2)
