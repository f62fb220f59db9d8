"""Collects the files that a step reads and writes."""

from __future__ import annotations

import os
import re
import time
import urllib.parse
from typing import Any

from .mentions import Mentions
from .origins import is_installed

# The audit events that change files, and how many of their first arguments are those files.
WRITING_EVENTS = {"os.remove": 1, "os.truncate": 1, "os.rename": 2, "os.link": 2, "os.symlink": 2}
LISTING_EVENTS = {"os.listdir", "os.scandir"}
PROCESS_EVENTS = {
    *("subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn"),
    *("_winapi.CreateProcess", "_posixsubprocess.fork_exec"),
}
EVENTS = {"open", "sqlite3.connect", *WRITING_EVENTS, *LISTING_EVENTS, *PROCESS_EVENTS}
# These read files in C or in other processes, without showing Python the path first.
UNSEEN_READERS = {
    *("duckdb", "h5py", "netCDF4", "tables", "cv2", "lxml", "pyogrio", "fiona", "rasterio"),
    *("osgeo", "pyreadstat", "pyspark", "multiprocessing", "ctypes"),
}
WAYS_TO_EXAMINE = {"exists", "isfile", "is_file", "stat", "getsize", "getmtime", "access"}
NOT_DATA = re.compile(r"^/(proc|sys|dev)/|__pycache__|[/\\]ipykernel_\d+[/\\]|[/\\]<[^/\\]*>$")


class Files:
    def __init__(self) -> None:
        self.began = time.time_ns()
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.appended: set[str] = set()
        # Those whose size or existence was asked for.
        self.examined: set[str] = set()
        # Those that code written in C may have read or written.
        self.hinted: set[str] = set()
        self.reads_unknown = False

    def note_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if not flags & (os.O_TRUNC | os.O_EXCL | os.O_WRONLY):
                self.note(self.read, path)
            if flags & (os.O_WRONLY | os.O_RDWR):
                self.note(self.appended if flags & os.O_APPEND else self.written, path)
        elif event == "sqlite3.connect":
            path = os.fsdecode(arguments[0])
            if path.startswith("file:"):
                path = urllib.parse.unquote(urllib.parse.urlsplit(path).path)
            if path not in ("", ":memory:"):
                self.note(self.read, path)
                self.note(self.hinted, path)
                self.note(self.hinted, path + "-wal")
        elif event in LISTING_EVENTS:
            self.note(self.read, arguments[0] or ".")
        elif event in WRITING_EVENTS:
            if event == "os.remove" and arguments[1] not in (-1, None):
                return  # Its path is relative to an open folder.
            for path in arguments[: WRITING_EVENTS[event]]:
                self.note(self.written, path)
        else:
            self.reads_unknown = True

    def note(self, paths: set[str], path: object) -> None:
        if isinstance(path, (str, bytes, os.PathLike)):
            text = os.fsdecode(path)
            # What it reads back from its own writing does not come from outside.
            if "\0" not in text and (absolute := os.path.abspath(text)) not in self.written:
                paths.add(absolute)

    def report(self, code: Mentions) -> dict[str, Any]:
        for text in code.strings:
            self.note(self.hinted, text)
        for path in filter(os.path.isfile, self.hinted - self.written - self.appended):
            is_written = self.began <= os.stat(path).st_mtime_ns <= time.time_ns()
            (self.written if is_written else self.read).add(path)
        if code.words.isdisjoint(WAYS_TO_EXAMINE):
            # A library has only looked before it wrote.
            self.examined -= self.written | self.appended
        # A folder's time changes with each file in it, which says nothing about its existence.
        self.read.update(path for path in self.examined if not os.path.isdir(path))
        return {
            "files_read": data_files(self.read),
            "files_written": data_files(self.written),
            "files_appended": data_files(self.appended - self.written),
            "reads_unknown_files": self.reads_unknown or not all(map(is_unicode, self.read)),
        }


def is_unicode(path: str) -> bool:
    return not re.search("[\ud800-\udfff]", path)


def data_files(paths: set[str]) -> list[str]:
    return sorted(
        path
        for path in paths
        if is_unicode(path) and not is_installed(path) and not NOT_DATA.search(path)
    )
