"""The names that steps bind: global variables, the user's own modules, and pyplot's open figures."""

from __future__ import annotations

import re
import sys
from typing import Any

from .origins import is_local, loaded, shell, user_names
from .states import are_identical

FIGURES = "matplotlib.pyplot.get_fignums()"
# IPython makes these from the values that cells have shown.
HISTORY = re.compile(r"__|___|_\d+|_oh|Out")
IGNORED = {"__warningregistry__", "__annotations__", "__builtins__", "__conditional_annotations__"}


def module_key(module_name: str) -> str:
    """No variable can have this name."""
    return f"import {module_name}"


class Namespace:
    def __init__(self) -> None:
        self.local_modules: set[str] = set()
        self.figures: tuple[Any, ...] = ()
        self.initial = self.read()

    def read(self) -> dict[str, Any]:
        names = {
            name: value
            for name, value in user_names.items()
            if isinstance(name, str) and name not in IGNORED and not HISTORY.fullmatch(name)
        }
        for name in self.local_modules:
            if is_local(module := sys.modules.get(name)):
                names[module_key(name)] = module
        managers = (loaded("matplotlib._pylab_helpers", "Gcf", "figs") or {}).values()
        figures = [manager.canvas.figure for manager in managers]
        if not are_identical(figures, list(self.figures)):
            self.figures = tuple(figures)
        return {**names, FIGURES: self.figures} if figures else names

    def restore(self, values: dict[str, Any], shown: list[Any]) -> None:
        """`shown` has the values that cells ended with, the latest last."""
        wanted, present = {**self.initial, **values}, self.read()
        for name in present.keys() - wanted.keys():
            user_names.pop(name, None)
        for name in self.local_modules:
            if module_key(name) in wanted:
                sys.modules[name] = wanted.pop(module_key(name))
            elif module_key(name) in present:
                del sys.modules[name]
        self.figures = wanted.pop(FIGURES, ())
        if (open_figures := loaded("matplotlib._pylab_helpers", "Gcf", "figs")) is not None:
            open_figures.clear()
            open_figures.update({it.canvas.manager.num: it.canvas.manager for it in self.figures})
        # `globals()` lists the names in the order of their first binding.
        for name in values.keys() - self.initial.keys():
            user_names.pop(name, None)
        user_names.update(wanted)
        self.restore_history(shown)

    def restore_history(self, shown: list[Any]) -> None:
        hook = shell.displayhook
        hook.___, hook.__, hook._ = ["", "", "", *shown][-3:]
        user_names.update({"__": hook.__, "___": hook.___})
        outputs = shell.history_manager.output_hist
        for number in outputs:
            user_names.pop(f"_{number}", None)
        outputs.clear()
        if shown:
            outputs[hook.prompt_count] = user_names[f"_{hook.prompt_count}"] = shown[-1]
