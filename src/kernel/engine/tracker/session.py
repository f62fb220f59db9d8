"""Answers the server: `begin` comes before each step, and `end` after it."""

from __future__ import annotations

import contextlib
import gc
import importlib.util
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from typing import Any

from . import records, settings
from .changes import Kept, Watch, put_back
from .hooks import Hooks
from .mentions import Mentions
from .namespace import Namespace
from .origins import file_of, is_installed, is_local, is_users_scope, loaded, package_of, shell
from .reach import Reach
from .records import Record
from .states import State
from .step import Step, plain_settings
from .survey import quietly

ANSWER_TYPE = "application/vnd.rmd-editor.tracked+json"
# Arrays are copied before a step up to this total, in case it writes into them.
SPARE_COPY_BYTES = 64 << 20


class Session:
    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.namespace = Namespace()
        self.initial_settings = settings.read()
        self.initial_library_states: dict[int, State] = {}
        # By record, why only a restart undoes it. No restore has the record None.
        self.permanent: dict[int | None, str] = {}
        self.seeded_packages: set[str] = set()
        # The libraries that are being worked on, and so may change: their files' times.
        self.library_files: dict[str, int | None] = {}
        self.submodules: set[str] = set()
        self.callbacks = Mentions()
        self.step: Step | None = None
        self.restored: list[Record] = []
        self.replaced: Record | None = None
        self.budget_bytes = 0
        self.has_refused = False
        self.has_evicted = False
        self.hooks = Hooks(self)

    def call(self, text: str) -> None:
        """Publishes the answer, which is null where there is nothing to say."""
        message, answer = json.loads(text), None
        # Stopping halfway would leave a state that no record describes.
        interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            answer = self.hooks.unheard(lambda: getattr(self, message["call"])(**message["with"]))
        except Exception:  # noqa: BLE001 - whatever went wrong, a new kernel puts it right.
            self.step = None
            self.permanent[None] = describe_fault()
            answer = {"needs_restart": self.permanent[None]} if message["call"] == "begin" else None
        finally:
            signal.signal(signal.SIGINT, interrupt)
        content = {"data": {ANSWER_TYPE: json.dumps(answer)}, "metadata": {}}
        kernel = shell.kernel
        kernel.session.send(kernel.iopub_socket, "display_data", content, shell.get_parent())

    def begin(self, tracking: dict[str, Any], code: str) -> dict[str, Any] | None:
        if self.step:
            self.permanent[None] = "the end of an earlier step was not seen"
        if self.has_evicted:
            # Reference cycles would hold on to the values that the last step gave up.
            gc.collect()
        for key in tracking["forget"]:
            self.records.pop(key, None)
        self.restored = [self.records[key] for key in tracking["restore"] if key in self.records]
        self.replaced = self.records.get(tracking["replaces"])
        self.budget_bytes = tracking["budget_bytes"]
        # A step that wrote into a large array is likely to do so again.
        expects_writes = self.replaced and self.replaced.has_destroyed_array
        spare = min(self.budget_bytes // 2, sys.maxsize if expects_writes else SPARE_COPY_BYTES)
        reach = Reach(records.visible(self.restored), Watch(spare), self.callbacks)
        with quietly():
            step = Step(Record(tracking["record"]), code, reach)
        # The server asks a second time only for code that is to run on the state as it is.
        reason = not self.has_refused and self.reason_to_restart(tracking["restore"], step.own)
        self.has_refused = bool(reason)
        if reason:
            return {"needs_restart": reason}
        step.settings_before = self.restore(reach.visible)
        step.names_before = self.namespace.read()
        if self.replaced and self.replaced not in self.restored:
            # Its files and connections close now, as they would not exist in a fresh process.
            values = self.replaced.values.items()
            self.replaced.values = {name: it for name, it in values if it and not it.survey.parts}
        self.step = step
        with self.guard(), quietly():
            reach.add(step.own)
            reach.add_settings([it for old in self.restored for it in plain_settings(old).values()])
        self.hooks.has_shown_value = False
        step.began = time.perf_counter()
        return None

    def reason_to_restart(self, restore: list[int], code: Mentions) -> str | None:
        for key, reason in self.permanent.items():
            if key not in restore:
                return reason
        for path, changed in self.library_files.items():
            if modification_time(path) != changed:
                return f"the module {path} has changed"
        imported = {*code.imports, *(name for record in self.restored for name in record.imports)}
        for name in self.submodules:
            # `import xml` alone does not give `xml.dom`, unless something has imported that.
            is_imported = any(f"{other}.".startswith(f"{name}.") for other in imported)
            if set(name.split(".")) <= code.words and not is_imported:
                return f"the import of {name} cannot be undone"
        return None

    def restore(self, visible: dict[str, Kept]) -> settings.Values:
        states, wanted = dict(self.initial_library_states), dict(self.initial_settings)
        for record in self.restored:
            wanted.update(record.settings)
            states.update(record.library_states)
            for name, kept in record.values.items():
                if kept and visible.get(name) is kept:
                    states.update(kept.states)
        put_back(states.values())
        shown = [it.values.get("_") for it in self.restored if it.shows_value]
        values = {name: kept.value for name, kept in visible.items()}
        self.namespace.restore(values, [kept.value for kept in shown if kept])
        return settings.restore(wanted)

    def end(self, has_failed: bool) -> dict[str, Any] | None:
        step, self.step, self.hooks.running_cells = self.step, None, 0
        if not step:
            return None
        record = step.record
        record.seconds, record.imports = (
            time.perf_counter() - step.began,
            step.reach.mentions.imports,
        )
        record.shows_value = self.hooks.has_shown_value
        step.record_settings(self.initial_settings)
        self.record_libraries(step)
        if self.replaced:
            del self.records[self.replaced.id]
        others = list(self.records.values())
        older = list({kept: None for _, _, kept in records.places(others)})
        with quietly():
            changes = step.reach.watch.finish(older)
            step.record_names(self.namespace.read(), has_failed, changes)
            step.announce_aliases([it for it in others if it not in self.restored])
            step.share_states(changes, older)
        if self.replaced:
            step.compare(self.replaced)
        observation = step.observation(self.replaced)
        if record.id in self.permanent:
            observation.update(changes_settings=True, settings_unchanged=False)
        self.records[record.id], self.replaced = record, None
        needed = {*step.reach.visible.values(), *filter(None, record.values.values())}
        lost = give_up([place for place in records.places(others) if place[2] in changes.spoiled])
        evicted = give_up(list(records.over_budget([*others, record], needed, self.budget_bytes)))
        self.has_evicted = bool(evicted)
        lost += evicted
        return {"observed": {**observation, "lost": lost}}

    def record_libraries(self, step: Step) -> None:
        reach, record = step.reach, step.record
        for key, state in reach.library_states.items():
            if not state.is_current():
                self.initial_library_states.setdefault(key, state)
                record.library_states[key] = state._replace(contents=state.kind.read(state.part))
        reasons = [f"the effect of %{magic} cannot be undone" for magic in reach.mentions.magics]
        for package in reach.libraries.packages() & self.seeded_packages:
            reasons.append(f"the random numbers of {package} cannot be rewound")
        for package, name in reach.libraries.setters():
            reasons.append(f"the effect of {package}'s {name}() cannot be undone")
            self.seeded_packages |= {package} if name.endswith("seed") else set()
        if is_users_thread_running():
            # It can use and change anything, at any time.
            reasons.append("a thread that a chunk started cannot be undone")
            reach.add(Mentions(uses_everything=True))
        if reasons:
            self.permanent[record.id] = reasons[0]
        self.callbacks.uses |= step.own.used_by_functions

    def before_cell(self) -> None:
        """The environment variables that the server has set since `begin` belong to no step."""
        if self.step:
            before = self.step.settings_before
            new = {
                ("os", name): it
                for name, it in os.environ.items()
                if before.get(("os", name)) != it
            }
            before.update(new)
            self.initial_settings.update(new)

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.step:
            with self.guard():
                self.step.on_event(event, arguments)

    def before_import(self) -> tuple[settings.Values, set[str]] | None:
        with self.guard():
            return settings.read(), set(sys.modules)
        return None

    def after_import(self, name: str, before: tuple[settings.Values, set[str]]) -> None:
        with self.guard():
            old_settings, old_modules = before
            step = self.step
            if not is_local(sys.modules.get(name)):
                starts = [self.initial_settings, *([step.settings_before] if step else [])]
                effects = [record.settings for record in self.records.values()]
                settings.absorb(old_settings, settings.read(), starts, effects)
            for new in sys.modules.keys() - old_modules:
                self.note_module(new)
            if not step:
                return
            if name not in sys.modules and name in step.reach.mentions.imports:
                # It failed, and may work once there is such a file or that file is mended.
                for folder in sys.path:
                    step.files.note(step.files.read, os.path.join(folder, *name.split(".")) + ".py")
            elif name in step.own.imports and is_plain_submodule(name):
                self.submodules.add(name)
            step.reach.explore_libraries([])

    def note_module(self, name: str) -> None:
        module = sys.modules[name]
        path = file_of(module)
        if not path or is_installed(path):
            return
        if is_local(module):
            self.namespace.local_modules.add(name)
            drop_doubtful_bytecode(path)
        else:
            self.library_files[path] = modification_time(path)
        if self.step:
            self.step.files.note(self.step.files.read, path)

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """A fault of ours must not become an error in the user's code."""
        try:
            yield
        except Exception:  # noqa: BLE001 - whatever went wrong, a new kernel puts it right.
            self.permanent[self.step.record.id if self.step else None] = describe_fault()
            if self.step:
                self.step.reach.mentions.uses_everything = True


def give_up(places: list[records.Place]) -> list[dict[str, Any]]:
    for record, name, _ in places:
        record.values[name] = None
    return [{"record": record.id, "name": name} for record, name, _ in places]


def describe_fault() -> str:
    return f"Python's state could not be followed ({traceback.format_exc().splitlines()[-1]})"


def modification_time(path: str) -> int | None:
    return os.stat(path).st_mtime_ns if os.path.exists(path) else None


def drop_doubtful_bytecode(path: str) -> None:
    """Python would take it for current after an edit of the same size within the same second."""
    with contextlib.suppress(OSError):
        if time.time() - os.stat(path).st_mtime < 2:
            os.remove(importlib.util.cache_from_source(path))


def is_plain_submodule(name: str) -> bool:
    """Other packages import their submodules at first use, so it is no matter who did."""
    is_lazy = loaded(package_of(name), "__getattr__") is not None
    return "." in name and not is_lazy and not is_local(sys.modules.get(name))


def is_users_thread_running() -> bool:
    frames = sys._current_frames()
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and thread.ident in frames:
            stack = traceback.walk_stack(frames[thread.ident])
            task = getattr(thread, "function", None) or getattr(thread, "_target", None)
            scopes = [getattr(task, "__globals__", {}), *(frame.f_globals for frame, _ in stack)]
            if any(map(is_users_scope, scopes)):
                return True
    return False
