"""All that one step can get at, followed from its code through the values that it names."""

from __future__ import annotations

import re
from typing import Any

from .changes import Kept, Watch
from .libraries import Libraries
from .mentions import Mentions
from .namespace import FIGURES, HISTORY, module_key
from .origins import package_of
from .states import State, save
from .survey import survey

DRAWING = re.compile(r"plot|hist|^plt$|matplotlib|seaborn|pylab")


class Reach:
    def __init__(self, visible: dict[str, Kept], watch: Watch, callbacks: Mentions) -> None:
        """`callbacks` is what any function may do that a figure might have been given."""
        self.visible, self.watch, self.callbacks = visible, watch, callbacks
        self.mentions = Mentions()
        self.libraries = Libraries(self.mentions)
        self.names: set[str] = set()
        self.library_states: dict[int, State] = {}

    def add(self, mentions: Mentions) -> None:
        self.mentions.add(mentions)
        found: list[Any] = []
        while names := self.wanted() - self.names:
            self.names |= names
            for kept in filter(None, map(self.visible.get, names)):
                self.watch.add(kept)
                self.mentions.add(kept.survey.mentions)
                if kept.survey.has_figure:
                    self.mentions.add(self.callbacks)
                found += kept.survey.libraries
        self.explore_libraries(found)

    def add_settings(self, values: list[Any]) -> None:
        """A function that a library was given, as for formatting numbers, can run in any step."""
        if values:
            found = survey(values)
            found.mentions.strings.clear()
            self.add(found.mentions)

    def explore_libraries(self, starts: list[Any]) -> None:
        self.libraries.explore(starts)
        for key, container in self.libraries.containers.items():
            if key not in self.library_states and (state := save(container)):
                self.library_states[key] = state

    def wanted(self) -> set[str]:
        mentions = self.mentions
        if any(map(HISTORY.fullmatch, mentions.uses)):
            mentions.uses_everything = True
        if mentions.uses_everything:
            return {*self.visible, *mentions.uses}
        packages = {module_key(package_of(name)) for name in mentions.imports}
        imports_any = not mentions.words.isdisjoint(("import_module", "__import__"))
        modules = {
            name
            for name in self.visible
            if package_of(name) in packages or imports_any and name.startswith(module_key(""))
        }
        may_draw = any(map(DRAWING.search, mentions.words)) or any(
            DRAWING.search(str(getattr(it, "__module__", None) or getattr(it, "__name__", "")))
            for kept in filter(None, map(self.visible.get, self.names))
            for it in kept.survey.libraries
        )
        return mentions.uses | packages | modules | ({FIGURES} if may_draw else set())
