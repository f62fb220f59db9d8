"""Notices what a step does to the libraries that it names, such as `math.tau = 6`."""

from __future__ import annotations

import re
import sys
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .mentions import Mentions
from .origins import file_of, is_local, is_users, module_name_of, package_of, user_names
from .settings import UNSET
from .states import BOOKKEEPING

# By its name, such a function changes its library for good.
SETTER = re.compile(r"(un)?register|(set|enable|disable|install)(_|[a-z]+$)|.*seed$")
# What the setters of these packages change is watched by `settings`, or is no setting at all.
WATCHED_PACKAGES = {
    *("builtins", "operator", "_operator", "random", "decimal", "locale", "logging", "numpy"),
    *("pandas", "matplotlib", "seaborn", "sklearn", "statsmodels", "scipy"),
}
WATCHED_SETTERS = {"setrecursionlimit"}
WAYS_TO_ANY_ATTRIBUTE = {"setattr", "delattr", "__dict__", "vars", "patch"}


class Libraries:
    """The modules, classes and functions that a step can get to by the words in its code."""

    def __init__(self, mentions: Mentions) -> None:
        self.mentions = mentions
        self.found: dict[int, Any] = {}
        self.attributes: dict[int, dict[str, Any]] = {}
        # Lists, dicts and sets that they hold, which the step may change in place.
        self.containers: dict[int, Any] = {}

    def explore(self, starts: list[Any]) -> None:
        """Is repeated after each import, which may have opened new ways."""
        names = {name for it in self.mentions.imports for name in (it, package_of(it))}
        waiting = [*starts, *self.found.values(), *filter(None, map(sys.modules.get, names))]
        watched_apart = (sys.modules, sys.path, warnings.filters, user_names)
        seen = set()
        for thing in waiting:
            if id(thing) in seen or is_local(thing):
                continue
            seen.add(id(thing))
            self.found[id(thing)] = thing
            if not isinstance(thing, (ModuleType, type)):
                continue
            attributes = vars(thing)
            if id(thing) not in self.attributes:
                self.attributes[id(thing)] = dict(attributes)
            for word in self.mentions.words & attributes.keys():
                value = attributes[word]
                if type(value) in (list, dict, set) and not word.startswith("__"):
                    if not any(value is it for it in watched_apart):
                        self.containers[id(value)] = value
                elif self.mentions.assigned_attributes and is_options_object(value):
                    self.containers[id(vars(value))] = vars(value)
                elif isinstance(value, ModuleType) or callable(value) and not is_users(value):
                    # A method sets nothing but its own object.
                    is_method = isinstance(thing, type) and not isinstance(value, type)
                    waiting += [] if is_method else [value]

    def packages(self) -> set[str]:
        return {package_of(name_of_home(thing)) for thing in self.found.values()}

    def setters(self) -> Iterator[tuple[str, str]]:
        """The functions among them whose effect is not watched, each with its package."""
        for thing in self.found.values():
            if isinstance(thing, (ModuleType, type)):
                continue
            name, package = str(getattr(thing, "__name__", "")), package_of(name_of_home(thing))
            is_watched = package in WATCHED_PACKAGES and "register" not in name
            if package and SETTER.match(name) and not is_watched and name not in WATCHED_SETTERS:
                yield package, name

    def assigned(self) -> Iterator[tuple[Any, str, Any]]:
        """Each attribute that the step assigned or deleted: its owner, its name and its old value.

        Those that the code does not name are a library's own caches.
        """
        may_be_any = not self.mentions.words.isdisjoint(WAYS_TO_ANY_ATTRIBUTE)
        for key, old in self.attributes.items():
            owner = self.found[key]
            new = vars(owner)
            names = self.mentions.assigned_attributes
            for name in (old.keys() | new.keys()) - BOOKKEEPING if may_be_any else names:
                value = new.get(name, UNSET)
                is_cache = name.startswith("_") or isinstance(value, ModuleType)
                if value is not old.get(name, UNSET) and (name in names or not is_cache):
                    yield owner, name, old.get(name, UNSET)


def is_options_object(value: Any) -> bool:
    """Whether it may be one on which a package keeps its settings, as `plotly.io.templates` is."""
    if callable(value) or not type(value).__dictoffset__:
        return False
    package = package_of(module_name_of(type(value)))
    is_third_party = "-packages" in file_of(sys.modules.get(package))
    return is_third_party and package not in ("ipykernel", *WATCHED_PACKAGES)


def name_of_home(thing: Any) -> str:
    return thing.__name__ if isinstance(thing, ModuleType) else module_name_of(thing)
