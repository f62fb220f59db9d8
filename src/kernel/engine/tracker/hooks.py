"""The places at which Python tells of imports, files and code that is compiled as a step runs.

None of them is on the stack while the user's code runs, so tracebacks and warnings are unchanged.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, Protocol

from . import files
from .origins import is_local, shell

EVENTS = {"compile", "pickle.find_class", *files.EVENTS}


class Listener(Protocol):
    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None: ...
    def before_cell(self) -> None: ...
    def before_import(self) -> Any: ...
    def after_import(self, name: str, before: Any) -> None: ...


class ThreadState(threading.local):
    def __init__(self) -> None:
        self.imports: list[str] = []
        self.is_in_listener = False


class Hooks:
    def __init__(self, listener: Listener) -> None:
        self.listener, self.thread = listener, ThreadState()
        # The server's own requests are silent, and do not count as cells.
        self.running_cells = 0
        self.has_shown_value = False
        shell.events.register("pre_run_cell", self.before_cell)
        shell.events.register("post_run_cell", self.after_cell)
        tell = self.tell

        def audit(event: str, arguments: tuple[Any, ...]) -> None:
            if event in EVENTS:
                tell(event, arguments)

        sys.addaudithook(audit)
        self.watch_imports()
        # These raise no audit event. Readers written in C tend to call the last one first.
        for name in ("stat", "lstat", "access"):
            self.watch_function(os, name, "examine")
        for name in ("exists", "isfile"):
            self.watch_function(os.path, name, "examine")
        self.watch_function(os.path, "expanduser", "hint")

    def before_cell(self, _info: object) -> None:
        if not self.running_cells:
            self.listener.before_cell()
        self.running_cells += 1

    def after_cell(self, outcome: object) -> None:
        if not self.running_cells:
            # IPython does not announce the beginning of a blank cell.
            self.before_cell(None)
        self.running_cells -= 1
        self.has_shown_value |= getattr(outcome, "result", None) is not None

    def tell(self, event: str, arguments: tuple[Any, ...]) -> None:
        thread = self.thread
        if not self.running_cells or thread.is_in_listener:
            return
        if thread.imports and (self.is_in_library() or thread.imports[-1] not in sys.modules):
            return
        self.unheard(self.listener.on_event, event, arguments)

    def unheard(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self.thread.is_in_listener = True
        try:
            return function(*arguments)
        finally:
            self.thread.is_in_listener = False

    def is_in_library(self) -> bool:
        modules = map(sys.modules.get, self.thread.imports)
        return any(hasattr(it, "__file__") and not is_local(it) for it in modules)

    def watch_imports(self) -> None:
        """importlib takes a lock around each first import, which marks its beginning and end."""
        hooks, listener = self, self.listener
        machinery: Any = sys.modules["_frozen_importlib"]
        lock: Any = machinery._ModuleLockManager

        class WatchedLock(lock):  # type: ignore[misc]
            def __enter__(self) -> None:
                self.before = None
                is_main = threading.current_thread() is threading.main_thread()
                is_new = self._name not in sys.modules and not hooks.thread.is_in_listener
                if is_main and is_new and not hooks.is_in_library():
                    self.before = hooks.unheard(listener.before_import)
                super().__enter__()
                hooks.thread.imports.append(self._name)

            def __exit__(self, *error: object) -> None:
                hooks.thread.imports.pop()
                super().__exit__(*error)
                if self.before is not None:
                    hooks.unheard(listener.after_import, self._name, self.before)

        machinery._ModuleLockManager = WatchedLock

    def watch_function(self, module: Any, name: str, event: str) -> None:
        original = getattr(module, name)

        @functools.wraps(original)
        def watched(*arguments: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            self.tell(event, arguments or (options.get("path"),))
            try:
                return original(*arguments, **options)
            except Exception as error:
                error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
                raise

        watched.__module__ = module.__name__
        setattr(module, name, watched)
        for supported in (
            os.supports_fd,
            os.supports_dir_fd,
            os.supports_follow_symlinks,
            os.supports_effective_ids,
        ):
            if original in supported:
                supported.add(watched)
