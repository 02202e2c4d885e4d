"""A store's records, read and written without the server."""

import contextlib
import shutil
import sqlite3
import tempfile
from pathlib import Path

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet


def records_in(database):
    """The sealed values of an SQLite store, by key. It reads a copy, which SQLite may change."""
    with tempfile.TemporaryDirectory() as folder:
        for file in filter(Path.is_file, database.parent.glob(f"{database.name}*")):
            shutil.copy(file, folder)
        with contextlib.closing(sqlite3.connect(Path(folder, database.name))) as copy:
            return dict(copy.execute("SELECT key, value FROM records"))


def fields_of(message):
    """By their numbers in records.proto."""
    return {field.field_number: field.data for field in UnknownFieldSet(Empty.FromString(message))}


def sealed(key, value):
    """The value, and a CRC32C of both."""
    crc = 0xFFFFFFFF
    for byte in key + value:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return value + (crc ^ 0xFFFFFFFF).to_bytes(4, "little")


def insert_into_postgres(postgres, database, records):
    rows = ", ".join(f"('\\x{key.hex()}', '\\x{value.hex()}')" for key, value in records.items())
    postgres.sql(
        f"INSERT INTO tensorand_records VALUES {rows}"
        " ON CONFLICT (key) DO UPDATE SET value = excluded.value",
        database,
    )
