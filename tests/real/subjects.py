"""The servers: how each is set up, started, loaded and stopped.

A load is a fixed amount of work, so that its results can be compared. Each server works in the
current directory, and listens on loopback alone.
"""

import gzip
import hashlib
import http.client
import os
import re
import shutil
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from processes import DEADLINE_SECONDS, Command, Process, output_of, require, wait_until

SOURCES = Path(__file__).resolve().parent / "servers"
CLIENTS = 4


class Subject:
    name: str
    hot_function: str  # must be in the samples
    waiting_function: str  # must be in the waits
    stop_signal = signal.SIGTERM
    drops_root_itself = False
    cannot_take_library = False
    exits_unseen = False  # by a bare system call, so that its recording has no end

    def __init__(self, scale: int) -> None:
        self.scale = scale
        self.port = 0

    def prepare(self) -> None:
        """Is called once, before any run."""

    def command(self) -> Command:
        raise NotImplementedError

    def is_ready(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def load(self, server: Process) -> list[str]:
        """Returns the results."""
        raise NotImplementedError

    def stop(self, server: Process) -> None:
        server.send(self.stop_signal)


class PostgreSQL(Subject):
    name = "postgresql"
    hot_function = "PostgresMain"
    waiting_function = "WaitEventSetWait"
    stop_signal = signal.SIGINT
    lock_seconds = 1

    def prepare(self) -> None:
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
        initdb = [self.programs / "initdb", "--no-sync", "--locale=C", "-U", "test", "data"]
        output_of(initdb, drops_root=True)
        Path("lock.sql").write_text("SELECT pg_advisory_xact_lock(1);\n")

    def command(self) -> Command:
        settings = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",
            "deadlock_timeout=1h",  # or its timer would make up for a lost wake-up
            "min_parallel_table_scan_size=0",
            "parallel_setup_cost=0",
        ]
        options = [f"--{setting}" for setting in settings]
        return [self.programs / "postgres", "-D", "data", "-p", self.port, *options]

    def client(self, program: str, *options: object) -> str:
        address = ["-h", "127.0.0.1", "-p", self.port, "-U", "test"]
        return output_of([self.programs / program, *address, *options, "postgres"])

    def is_ready(self) -> bool:
        state = Path("data/postmaster.pid")
        return state.exists() and "ready" in state.read_text()

    def contend_for_lock(self) -> str:
        """Each client sleeps until another wakes it with SIGURG."""
        options = ["-n", "-f", "lock.sql", "-c", CLIENTS, "-T", self.lock_seconds]
        report = self.client("pgbench", *options)
        return "".join(re.findall("number of failed transactions: .*", report))

    def load(self, server: Process) -> list[str]:
        self.client("pgbench", "--initialize", "--quiet")
        self.client("pgbench", "--random-seed=1", "-c", CLIENTS, "-t", 2000 * self.scale)
        digest = "SELECT sum(abalance), sum(hashtext(aid || ' ' || abalance)) FROM pgbench_accounts"
        return [self.client("psql", "-XAtc", digest), self.contend_for_lock()]


class PostgreSQLLocks(PostgreSQL):
    name = "postgresql-locks"
    lock_seconds = 20

    def load(self, server: Process) -> list[str]:
        return [self.contend_for_lock()]


class Redis(Subject):
    name = "redis"
    hot_function = "processCommand"
    waiting_function = "aeMain"

    def command(self) -> Command:
        options = ["--save", "", "--enable-debug-command", "local"]
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, *options]

    def ask(self, *words: object) -> str:
        return output_of(["redis-cli", "-p", self.port, *words])

    def load(self, server: Process) -> list[str]:
        benchmark = ["redis-benchmark", "-p", self.port, "-q", "-n"]
        self.ask("DEBUG", "POPULATE", 50000)
        self.ask("BGSAVE")  # a fork
        output_of([*benchmark, 15000 * self.scale, "-t", "incr,lpush,set"])
        script = """local s = '' for i = 1, 200 do s = redis.sha1hex(s) end
                    return redis.call('APPEND', 'all', s)"""
        output_of([*benchmark, 5000 * self.scale, "EVAL", script, 0])
        wait_until(lambda: "rdb_bgsave_in_progress:0" in self.ask("INFO"), "the snapshot")
        snapshot = output_of(["redis-check-rdb", "dump.rdb"]).count("RDB looks OK")
        os.remove("dump.rdb")
        return [self.ask("GET", "counter:__rand_int__"), self.ask("DEBUG", "DIGEST"), str(snapshot)]


class WebServer(Subject):
    """GET /N costs more for a larger N, and always gets the same answer."""

    def get(self, path: str) -> bytes:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE_SECONDS)
        try:
            connection.request("GET", path, headers={"Accept-Encoding": "gzip"})
            response = connection.getresponse()
            require(response.status == 200, f"GET {path} gave {response.status}")
            body = response.read()
            return gzip.decompress(body) if response.getheader("Content-Encoding") else body
        finally:
            connection.close()

    def flood(self) -> str:
        options = ["-q", "-c", 2 * CLIENTS, "-n", 3000 * self.scale, "-s", DEADLINE_SECONDS]
        report = output_of(["ab", *options, f"http://127.0.0.1:{self.port}/1"])
        return " ".join(re.findall("(?:Complete requests|Failed requests|Non-2xx).*", report))

    def load(self, server: Process) -> list[str]:
        paths = [f"/{1000 * (10 + i % 10)}" for i in range(200 * self.scale)]
        with ThreadPoolExecutor(1 + CLIENTS) as clients:
            flood = clients.submit(self.flood)
            digest = hashlib.sha256(b"".join(clients.map(self.get, paths))).hexdigest()
            return [flood.result(), digest]


class Nginx(WebServer):
    name = "nginx"
    hot_function = "ngx_http_output_filter"
    waiting_function = "ngx_process_events_and_timers"
    stop_signal = signal.SIGQUIT
    drops_root_itself = True

    def prepare(self) -> None:
        Path("pages").mkdir()
        for lines in [1, *range(10000, 20000, 1000)]:
            text = "".join(f"{i * i % 99991}\n" for i in range(lines))
            Path(f"pages/{lines}").write_text(text)

    def command(self) -> Command:
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        Path("nginx.conf").write_text(
            f"""
            daemon off; worker_processes 2; pid nginx.pid; error_log stderr notice;
            events {{}}
            http {{
                {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                access_log off; gzip on; gzip_types *; gzip_comp_level 6;
                server {{ listen 127.0.0.1:{self.port}; root pages; }}
            }}"""
        )
        return ["/usr/sbin/nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "stderr"]

    def load(self, server: Process) -> list[str]:
        """The workers are replaced half way."""
        results = super().load(server)
        server.send(signal.SIGHUP)
        wait_until(lambda: server.output.read_text().count("exited with") == 2, "new workers")
        return results + super().load(server)


class GoWithC(WebServer):
    name = "go-cgo"
    hot_function = "sort."
    waiting_function = "runtime.futex"
    exits_unseen = True

    def __init__(self, scale: int) -> None:
        # Its exit loses the last moments, which must fit within the tolerance.
        super().__init__(3 * scale)

    def prepare(self) -> None:
        self.build(["CGO_ENABLED=1", "go", "build"], "scramble_in_c.go")

    def build(self, command: Command, scramble: str) -> None:
        for name in "server.go", scramble:
            shutil.copy(SOURCES / name, name)
        cache = [] if os.access(Path.home(), os.W_OK) else [f"GOCACHE={Path.cwd().parent}/cache"]
        output_of(["env", *cache, *command, "-o", "server", "server.go", scramble])

    def command(self) -> Command:
        return ["./server", self.port]


class PureGo(GoWithC):
    name = "go"
    cannot_take_library = True
    exits_unseen = False

    def prepare(self) -> None:
        self.build(["CGO_ENABLED=0", "go", "build", "-buildmode=pie"], "scramble_in_go.go")


class Java(WebServer):
    name = "java"
    hot_function = "Server."
    waiting_function = "JLI_Launch"

    def prepare(self) -> None:
        output_of(["javac", "-d", ".", SOURCES / "Server.java"])

    def command(self) -> Command:
        return ["java", "-Xmx64m", "-XX:-UsePerfData", "-XX:+UseG1GC", "Server", self.port]


class Node(WebServer):
    name = "node"
    hot_function = "deflate"
    waiting_function = "uv_run"

    def prepare(self) -> None:
        shutil.copy(SOURCES / "server.js", "server.js")

    def command(self) -> Command:
        return ["node", "server.js", self.port]


class Rust(WebServer):
    name = "rust"
    hot_function = "server::digest_of_squares"
    waiting_function = "server::main"

    def prepare(self) -> None:
        output_of(["rustc", "--edition=2021", "-O", SOURCES / "server.rs"])

    def command(self) -> Command:
        return ["./server", self.port]

    def stop(self, server: Process) -> None:
        self.get("/0")


SUBJECTS: list[type[Subject]] = [PostgreSQL, Nginx, Redis, PureGo, GoWithC, Java, Node, Rust]
