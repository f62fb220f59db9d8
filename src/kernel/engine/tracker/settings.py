"""The state of the process that no variable holds: options, the environment, random numbers."""

from __future__ import annotations

import decimal
import itertools
import locale
import logging
import os
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .origins import loaded, shell

# A group's name, and a setting's name within it.
Key = tuple[str, Any]
Values = dict[Key, Any]
UNSET: Any = object()
# Only the steps that draw from a generator depend on it, so each is reported as a variable.
GENERATORS = {
    ("random", "state"): "random.getstate()",
    ("numpy.random", "state"): "numpy.random.get_state()",
}
LISTS = (("python", "path"), ("python", "warnings"))


class Group(NamedTuple):
    """The settings of one module. They exist once it has been imported."""

    read: Callable[[Any], dict[Any, Any]]
    write: Callable[[Any, Any, Any], object]


def fill(items: Any, contents: Any) -> None:
    items[:] = contents


PYTHON: dict[str, tuple[Callable[[], Any], Callable[[Any], object]]] = {
    "folder": (lambda: os.getcwd() if os.path.exists(".") else "", os.chdir),
    "path": (lambda: tuple(sys.path), lambda it: fill(sys.path, it)),
    "warnings": (lambda: tuple(warnings.filters), lambda it: fill(warnings.filters, it)),
    "recursion": (sys.getrecursionlimit, sys.setrecursionlimit),
    "locale": (
        lambda: locale.setlocale(locale.LC_ALL),
        lambda it: locale.setlocale(locale.LC_ALL, it),
    ),
    "logging": (lambda: logging.root.manager.disable, logging.disable),
    "__future__": (lambda: shell.compile.flags, lambda it: setattr(shell.compile, "flags", it)),
}


def write_item(mapping: Any, name: Any, value: Any) -> None:
    if value is UNSET:
        mapping.pop(name, None)
    else:
        mapping[name] = value


def read_decimal(_module: Any) -> dict[str, Any]:
    context = decimal.getcontext()
    names = ("prec", "rounding", "Emin", "Emax", "capitals", "clamp")
    return {"traps": dict(context.traps), **{name: getattr(context, name) for name in names}}


PLAIN_LOGGER = (logging.NOTSET, True, False, (), ())


def read_loggers(_module: Any) -> dict[logging.Logger, Any]:
    found = {}
    for logger in [logging.root, *logging.root.manager.loggerDict.values()]:
        if isinstance(logger, logging.Logger):
            handlers = tuple((it, it.level, it.formatter) for it in logger.handlers)
            state = logger.level, logger.propagate, logger.disabled, tuple(logger.filters), handlers
            if state != PLAIN_LOGGER:
                found[logger] = state
    return found


def write_logger(_module: Any, logger: logging.Logger, state: Any) -> None:
    level, logger.propagate, logger.disabled, filters, handlers = (
        PLAIN_LOGGER if state is UNSET else state
    )
    logger.setLevel(level)
    logger.filters, logger.handlers = list(filters), [handler for handler, _, _ in handlers]
    for handler, handler_level, formatter in handlers:
        handler.level, handler.formatter = handler_level, formatter


def read_numpy_generator(module: Any) -> dict[str, Any]:
    name, key, *rest = module.get_state()
    return {"state": (name, tuple(key.tolist()), *rest)}


def write_numpy(numpy: Any, name: str, value: Any) -> None:
    (numpy.seterr if name == "errors" else numpy.set_printoptions)(**value)


def read_numpy(numpy: Any) -> dict[str, Any]:
    return {"errors": numpy.geterr(), "printing": numpy.get_printoptions()}


def flatten(options: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in options.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def read_matplotlib(matplotlib: Any) -> dict[str, Any]:
    found = {key: it[:] if type(it) is list else it for key, it in dict.items(matplotlib.rcParams)}
    # The inline backend renames itself and turns this on when the first figure is made.
    del found["interactive"]
    if "inline" in str(found["backend"]):
        found["backend"] = "module://matplotlib_inline.backend_inline"
    return found


def write_matplotlib(matplotlib: Any, name: str, value: Any) -> None:
    if name == "backend":
        matplotlib.use(value)
        matplotlib.interactive(
            "inline" in value and "matplotlib_inline.backend_inline" in sys.modules
        )
    else:
        dict.__setitem__(matplotlib.rcParams, name, value[:] if type(value) is list else value)


# The attributes of libraries' modules and classes that some step has assigned, as (owner, name).
assigned_attributes: set[tuple[Any, str]] = set()


def write_attribute(_module: Any, key: tuple[Any, str], value: Any) -> None:
    if value is UNSET:
        delattr(*key)
    else:
        setattr(*key, value)


# Each is named after its module, apart from the first two.
GROUPS = {
    "python": Group(
        lambda _: {name: read() for name, (read, _) in PYTHON.items()},
        lambda _, name, value: PYTHON[name][1](value),
    ),
    "attributes": Group(
        lambda _: {key: vars(key[0]).get(key[1], UNSET) for key in assigned_attributes},
        write_attribute,
    ),
    "os": Group(lambda _: dict(os.environ), lambda _, *item: write_item(os.environ, *item)),
    "logging": Group(read_loggers, write_logger),
    "decimal": Group(read_decimal, lambda _, *item: setattr(decimal.getcontext(), *item)),
    "random": Group(lambda _: {"state": random.getstate()}, lambda _, __, it: random.setstate(it)),
    "numpy": Group(read_numpy, write_numpy),
    "numpy.random": Group(read_numpy_generator, lambda module, _, it: module.set_state(it)),
    "pandas": Group(
        lambda pandas: dict(flatten(pandas._config.config._global_config)),
        lambda pandas, name, value: pandas.set_option(name, value),
    ),
    "matplotlib": Group(read_matplotlib, write_matplotlib),
    # seaborn's themes redefine the colours "b", "g" and so on.
    "matplotlib.colors": Group(
        lambda colors: {name: colors.get_named_colors_mapping()[name] for name in "bgrmyck"},
        lambda colors, *item: write_item(colors.get_named_colors_mapping(), *item),
    ),
    "sklearn": Group(
        lambda sklearn: sklearn.get_config(),
        lambda sklearn, name, value: sklearn.set_config(**{name: value}),
    ),
}


def read() -> Values:
    found = {}
    for group_name, group in GROUPS.items():
        is_ready = not getattr(loaded(group_name, "__spec__"), "_initializing", False)
        module = loaded(group_name)
        if group_name in ("python", "attributes") or module and is_ready:
            found.update({(group_name, name): it for name, it in group.read(module).items()})
    return found


def are_same(key: Key, first: Any, second: Any) -> bool:
    # An attribute's value may be changed in place later, so an equal one will not do.
    if first is second or key[0] == "attributes":
        return first is second
    try:
        return type(first) is type(second) and (first == second) is True
    except (ValueError, TypeError):
        return False


def difference(old: Values, new: Values) -> Values:
    """What must be set to get from the old values to the new."""
    changed = {key: it for key, it in new.items() if not are_same(key, old.get(key, UNSET), it)}
    return {**changed, **{key: UNSET for key in old.keys() - new.keys() if old[key] is not UNSET}}


def restore(wanted: Values) -> Values:
    """Returns the settings as they then are."""
    present = read()
    changes = difference(present, wanted)
    filters = changes.pop(("python", "warnings"), None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for (group, name), value in changes.items():
            GROUPS[group].write(loaded(group), name, value)
    # Leaving the block above has also made Python forget which warnings it has shown once.
    if filters is not None:
        fill(warnings.filters, filters)
    return read() if changes or filters is not None else present


def absorb(old: Values, new: Values, starting_points: list[Values], effects: list[Values]) -> None:
    """Makes what importing a library did part of every state, as it cannot be imported again."""
    for key, value in difference(old, new).items():
        if key in LISTS:
            added = [item for item in value if item not in old[key]]
            first = tuple(itertools.takewhile(added.__contains__, value))
            for values in starting_points + effects:
                if key in values:
                    rest = tuple(item for item in values[key] if item not in added)
                    values[key] = (*first, *rest, *(item for item in added if item not in first))
        else:
            for values in starting_points:
                values[key] = value
