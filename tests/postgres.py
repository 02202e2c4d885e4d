"""A real PostgreSQL server on loopback, in a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import quote

PASSWORD = "hunter2@/:%"
NOBODY = 65534


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def url_of_all(*servers):
    hosts = ",".join(f"127.0.0.1:{server.port}" for server in servers)
    return servers[0].url().replace(f"127.0.0.1:{servers[0].port}", hosts)


def copy_installation(source, target):
    """Copies what the server needs, and returns the folder of its programs."""
    programs = [source / "bin" / name for name in ("initdb", "postgres", "pg_basebackup")]
    loaded = subprocess.check_output(["ldd", *programs], text=True).split()
    libraries = {source / "lib" / Path(path).name for path in loaded if f"{source}/bin/../" in path}
    patterns = "lib/plpgsql.so lib/dict_snowball.so lib/libpqwalreceiver.so share/*.*"
    patterns += (
        " share/extension/plpgsql* share/timezonesets/* share/tsearch_data/* share/zoneinfo/*"
    )
    others = [path for pattern in patterns.split() for path in source.glob(pattern)]
    for path in filter(Path.is_file, [*programs, *libraries, *others]):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    # The programs have their prefix compiled in. Slashes pad the new one to the same length.
    old = bytes(source)
    assert len(bytes(target)) <= len(old)
    for program in programs:
        moved = program.read_bytes().replace(old, bytes(target).ljust(len(old), b"/"))
        (target / "bin" / program.name).write_bytes(moved)
    return target / "bin"


class Postgres:
    def __init__(self, standby_of=None):
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-", dir="/tmp"))
        self.port = free_port()
        self._databases = 0
        self._programs = Path(shutil.which("postgres")).parent
        self._options = {"cwd": self.folder, "env": {"TZ": "GMT"}}
        self._as_user = []
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root, and no other user can read root's toolchain.
            self._programs = copy_installation(self._programs.parent, self.folder)
            # Popen's own `user` would fork, and gRPC in the child would read our clients' sockets.
            self._as_user = [
                shutil.which("setpriv"),
                f"--reuid={NOBODY}",
                f"--regid={NOBODY}",
                "--clear-groups",
            ]
            os.chown(self.folder, NOBODY, NOBODY)
        (self.folder / "password").write_text(PASSWORD)
        flags = "-Ddata -Utensorand --auth=scram-sha-256 --pwfile=password --no-sync --no-locale"
        command = [self._programs / "initdb", *flags.split()]
        if standby_of:
            source = f"{standby_of.url()}&application_name=standby"
            command = [self._programs / "pg_basebackup", "-Ddata", "-RN", "-cfast", f"-d{source}"]
        subprocess.check_output([*self._as_user, *command], **self._options)
        self.start()

    def url(self, database="postgres", password=PASSWORD, port=None):
        place = f"127.0.0.1:{port or self.port}/{database}?sslmode=disable"
        return f"postgresql://tensorand:{quote(password, safe='')}@{place}"

    def start(self):
        # Only processes crash here, so syncing would change nothing but the time taken.
        flags = ["-Ddata", "-h127.0.0.1", f"-p{self.port}", "-k", "", "--fsync=off"]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self._as_user, self._programs / "postgres", *flags],
                stderr=log,
                **self._options,
            )
        wait_until(self._is_ready)

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return subprocess.run(["pg_isready", "-q", "-d", self.url()]).returncode == 0

    def crash(self):
        """An immediate shutdown: no checkpoint, so the next start recovers from the log."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(timeout=60)

    def sql(self, statement, database="postgres"):
        command = ["psql", "-XqAt", "-vON_ERROR_STOP=1", "-c", statement, self.url(database)]
        return subprocess.check_output(command, text=True, timeout=60).strip()

    def require_standby(self, name):
        self.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{name}'")
        self.sql("SELECT pg_reload_conf()")
        wait_until(lambda: self.sql("SHOW synchronous_standby_names") == name)
        self.sql("CHECKPOINT")  # The checkpointer is what puts the setting in force.

    def new_database(self):
        self._databases += 1
        self.sql(f"CREATE DATABASE test{self._databases}")
        return f"test{self._databases}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)
