"""Observes one step, and turns what it did into a record and an `Observation`."""

from __future__ import annotations

import re
import sys
import time
from types import FrameType
from typing import Any

from . import mentions, settings
from .changes import Changes, Kept, save_part
from .files import LISTING_EVENTS, UNSEEN_READERS, Files
from .origins import is_users_scope, package_of, shell
from .reach import Reach
from .records import Record
from .settings import GENERATORS, UNSET
from .survey import quietly, survey

# These compile source only to build a class, to read a literal or to show it.
HARMLESS_COMPILERS = {
    *("dataclasses", "collections", "inspect", "traceback", "executing", "stack_data", "asttokens"),
    *("attr", "pure_eval", "literal_eval", "showtraceback"),
}
# These list the working folder only because it is on `sys.path`.
PACKAGE_FINDERS = {"importlib", "importlib_metadata", "pkgutil", "pkg_resources"}
# A loop over `eval` would be slowed by looking at every text.
MOST_COMPILED_TEXTS = 500
SEEDING = re.compile(r"seed|[gs]et_?state")


class Step:
    def __init__(self, record: Record, code: str, reach: Reach) -> None:
        self.record, self.reach, self.files = record, reach, Files()
        source = shell.transform_cell(code)
        self.own = mentions.of_source(source)
        self.compiled = {source.encode(errors="replace")}
        self.names_before: dict[str, Any] = {}
        self.settings_before: settings.Values = {}
        self.reads: set[str] = set()
        self.unchanged: set[str] = set()
        self.began = time.perf_counter()

    def on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "compile":
            self.on_compile(arguments[0])
        elif event == "pickle.find_class":
            module, name = arguments
            uses = {package_of(name)} if module == "__main__" else set()
            if uses or module not in self.reach.mentions.imports:
                self.reach.add(mentions.Mentions(uses=uses, imports={module}))
        elif event in ("examine", "hint"):
            paths = self.files.examined if event == "examine" else self.files.hinted
            self.files.note(paths, arguments[0])
        elif event not in LISTING_EVENTS or not is_called_by(PACKAGE_FINDERS):
            self.files.note_event(event, arguments)

    def on_compile(self, source: object) -> None:
        """Text that becomes code, as in `eval`, a magic, a query or a formula, can use names too."""
        if self.reach.mentions.uses_everything or not isinstance(source, bytes):
            return
        if source in self.compiled or is_called_by(HARMLESS_COMPILERS):
            return
        self.compiled.add(source)
        with quietly():
            found = mentions.of_source(source.strip())
            found.uses_everything |= len(self.compiled) > MOST_COMPILED_TEXTS
            self.reach.add(found)

    def record_names(self, now: dict[str, Any], has_failed: bool, changes: Changes) -> None:
        before, visible = self.names_before, self.reach.visible
        changed = {name for name, kept in visible.items() if changes.affect(kept)}
        bound = {
            name for name in {*before, *now} if before.get(name, UNSET) is not now.get(name, UNSET)
        }
        bound |= set() if has_failed else self.own.binds
        # IPython leaves `_` alone once the user has bound it.
        self.record.shows_value &= now.get("_") is shell.displayhook._
        bound |= {"_"} if self.record.shows_value else set()
        # Whether it assigned the same object again cannot be told, so it passes the old one on.
        may_bind = self.reach.mentions.may_bind | self.star_imported()
        self.reads |= self.reach.names | (may_bind - bound) | (changed - bound)
        self.reads |= bound - now.keys() - self.own.binds
        surveys: dict[int, Kept] = {}
        for name, value in now.items():
            if name in bound or name in changed:
                if id(value) not in surveys:
                    surveys[id(value)] = Kept(value, survey(value))
                self.record.values[name] = surveys[id(value)]
        self.record.values.update(dict.fromkeys(bound - now.keys()))

    def announce_aliases(self, later: list[Record]) -> None:
        """A later step that changes an object must run again once that object has a new alias.

        It has read the object's old names, so reporting those as written makes it stale.
        """
        changed_later = {key for record in later for key in record.changed_parts}
        new_values = filter(None, self.record.values.values())
        shared = {key for kept in new_values for key in changed_later & kept.survey.parts.keys()}
        for name, kept in self.reach.visible.items():
            if name not in self.record.values and kept.has_any(shared):
                self.record.values[name] = Kept(kept.value, kept.survey)
                self.reads.add(name)

    def star_imported(self) -> set[str]:
        modules = filter(None, map(sys.modules.get, self.reach.mentions.star_imports))
        return {name for it in modules for name in getattr(it, "__all__", None) or vars(it)}

    def share_states(self, changes: Changes, older: list[Kept]) -> None:
        """Gives every value that has a changed part the contents that go with that value."""
        for kept in older:
            for key in changes.before.keys() & kept.survey.parts.keys():
                kept.states.setdefault(key, changes.before[key])
        ever_changed = {key for kept in older for key in kept.states} | changes.before.keys()
        present = {}
        for kept in filter(None, self.record.values.values()):
            for key in ever_changed & kept.survey.parts.keys():
                if key not in present:
                    present[key] = save_part(kept.survey.parts[key])
                kept.states[key] = present[key]
        self.record.changed_parts = set(changes.before)
        self.record.has_destroyed_array = changes.has_destroyed_array

    def record_settings(self, initial: settings.Values) -> None:
        for owner, name, old in self.reach.libraries.assigned():
            if (owner, name) not in settings.assigned_attributes:
                settings.assigned_attributes.add((owner, name))
                key = "attributes", (owner, name)
                initial[key] = self.settings_before[key] = old
        self.record.settings = settings.difference(self.settings_before, settings.read())
        # Seeding leaves no trace if the generator already was in that state.
        may_seed = any(map(SEEDING.search, self.reach.mentions.words))
        self.reads |= {
            it for key, it in GENERATORS.items() if may_seed or key in self.record.settings
        }

    def compare(self, old: Record) -> None:
        """An equal object is not the same: other values may be aliases of the old one."""
        for name, kept in self.record.values.items():
            previous = old.values.get(name)
            if not kept or not previous or kept.survey.parts or previous.survey.parts:
                continue
            if kept.survey.digest == previous.survey.digest:
                self.unchanged.add(name)
        for key, name in GENERATORS.items():
            if key in self.record.settings and self.record.settings[key] == old.settings.get(key):
                self.unchanged.add(name)

    def observation(self, old: Record | None) -> dict[str, Any]:
        record, found = self.record, self.reach.mentions
        drawn = [name for key, name in GENERATORS.items() if key in record.settings]
        self.files.reads_unknown |= not self.reach.libraries.packages().isdisjoint(UNSEEN_READERS)
        return {
            "reads": sorted(self.reads),
            "reads_everything": found.uses_everything,
            "lists_names": found.lists_names or found.uses_everything,
            "writes": [name for name, kept in record.values.items() if kept] + drawn,
            "unchanged": sorted(self.unchanged),
            "removes": [name for name, kept in record.values.items() if not kept],
            "changes_settings": bool(plain_settings(record) or record.library_states),
            "settings_unchanged": old is not None and have_same_settings(old, record),
            **self.files.report(found),
        }


def plain_settings(record: Record) -> settings.Values:
    return {key: value for key, value in record.settings.items() if key not in GENERATORS}


def have_same_settings(old: Record, new: Record) -> bool:
    first, second = plain_settings(old), plain_settings(new)
    if old.library_states or new.library_states or first.keys() != second.keys():
        return False
    return not settings.difference(first, second)


def is_called_by(callers: set[str]) -> bool:
    """Whether a package or function of such a name is running, for the user's innermost code."""
    frame: FrameType | None = sys._getframe()
    while frame and not is_users_scope(frame.f_globals):
        if {package_of(str(frame.f_globals.get("__name__"))), frame.f_code.co_name} & callers:
            return True
        frame = frame.f_back
    return False
