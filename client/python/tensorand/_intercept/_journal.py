"""Remembers where a server put each draw, for longer than the server remembers a request."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable


class Journal:
    """A temporary database, so that a long run's memory does not grow. Callers take turns."""

    def __init__(self) -> None:
        self._by_process: dict[int, sqlite3.Connection] = {}  # One must not cross a fork.

    def __del__(self) -> None:
        if (database := self._by_process.get(os.getpid())) is not None:
            database.close()

    def _database(self) -> sqlite3.Connection:
        if os.getpid() not in self._by_process:
            database = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            database.execute("CREATE TABLE answers (name BLOB PRIMARY KEY, answer BLOB)")
            self._by_process[os.getpid()] = database
        return self._by_process[os.getpid()]

    def answer(self, name: bytes, ask: Callable[[], bytes]) -> bytes:
        """The first answer that `ask` gave under this name."""
        database = self._database()
        for (known,) in database.execute("SELECT answer FROM answers WHERE name = ?", (name,)):
            return bytes(known)
        answer = ask()
        database.execute("INSERT INTO answers VALUES (?, ?)", (name, answer))
        return answer
