"""What `survey` needs to know about classes: which are constant, and where their state is."""

from __future__ import annotations

import datetime
import decimal
import functools
import gc
import logging
import os
import re
import sys
import types
from typing import Any

from .origins import is_users, loaded, module_name_of, shell
from .states import frame_attributes

ATOMS = {type(None), bool, int, float, complex, str, bytes, range, type(...)}
ATOMS |= {datetime.date, datetime.time, datetime.datetime, datetime.timedelta, decimal.Decimal}
# These are constant, or belong to the process, whose settings are watched apart from values.
FIXTURES = (
    *(types.GetSetDescriptorType, types.MemberDescriptorType, types.WrapperDescriptorType),
    *(types.MethodDescriptorType, re.Pattern, re.Match, logging.Logger, logging.Handler),
    *(type(os.environ), type(shell), type(shell.kernel), type(sys.stdout), types.TracebackType),
)
HEAP_TYPE = 1 << 9


def is_written_in_python(cls: type) -> bool:
    """If so, an object's attributes and slots are all that there is to it."""
    return all(
        base.__flags__ & HEAP_TYPE and ("__slots__" in vars(base) or has_plain_layout(base))
        for base in cls.__mro__[:-1]
    )


def has_plain_layout(cls: type) -> bool:
    return cls.__basicsize__ <= max(
        Plain.__basicsize__, *(it.__basicsize__ for it in cls.__bases__)
    )


class Plain:
    """Has the size that `class` gives to objects."""


@functools.lru_cache(maxsize=1024)
def is_users_plain_class(cls: type) -> bool:
    return is_users(cls) and is_written_in_python(cls)


def attributes_of(thing: object) -> Any:
    return object.__getattribute__(thing, "__dict__") if type(thing).__dictoffset__ else None


def slots(thing: Any) -> list[Any]:
    return [getattr(thing, name, ...) for name in slot_names(thing.__class__)]


@functools.lru_cache(maxsize=1024)
def slot_names(cls: type) -> list[str]:
    members = (it for base in cls.__mro__ for it in vars(base).values())
    return [it.__name__ for it in members if type(it) is types.MemberDescriptorType]


def pandas_state(thing: Any) -> object:
    """Leaves out the caches that pandas fills when a table is merely read."""
    cls = type(thing)
    if is_a(cls, "pandas.core.generic", "NDFrame"):
        return sorted(frame_attributes(thing).items())
    if is_a(cls, "pandas.core.internals.managers", "BaseBlockManager"):
        return thing.blocks, tuple(thing.axes)
    if is_a(cls, "pandas.core.internals.blocks", "Block"):
        return thing.values, thing.mgr_locs.as_array.tobytes()
    if is_a(cls, "pandas", "Index"):
        return tuple(thing.__reduce__()[1][1].items())
    if is_a(cls, "pandas.core.dtypes.base", "ExtensionDtype"):
        return str(thing), getattr(thing, "categories", None), getattr(thing, "ordered", None)
    if is_a(cls, "pandas.core.arrays.base", "ExtensionArray"):
        attributes = tuple(sorted(it for it in vars(thing).items() if it[0] != "_cache"))
        return getattr(thing, "_ndarray", None), thing.dtype, attributes
    return None


def is_a(cls: type, module_name: str, class_name: str) -> bool:
    base = loaded(module_name, class_name)
    return base is not None and issubclass(cls, base)


@functools.lru_cache(maxsize=1024)
def is_atom(cls: type) -> bool:
    is_scalar = is_a(cls, "numpy", "number") or is_a(cls, "numpy", "bool_")
    return cls in ATOMS or is_scalar or cls.__name__ in ("Timestamp", "NAType", "NaTType")


def fixtures() -> tuple[type, ...]:
    others = (loaded("matplotlib", "RcParams"), loaded("asyncio", "AbstractEventLoop"))
    return (*FIXTURES, *filter(None, others))


def bytes_of(scalar: Any) -> bytes | None:
    return scalar.tobytes() if hasattr(scalar, "tobytes") else None


def is_exported(function: Any) -> bool:
    """Whether a library has it under its own name, as opposed to having made it for the user."""
    path = getattr(function, "__qualname__", "").split(".")
    found = loaded(module_name_of(function), *path)
    return not is_users(function) and getattr(found, "__func__", found) is function


def referents(thing: object) -> list[Any]:
    """What it holds, without the modules' variables, to which every running function leads."""
    return [it for it in gc.get_referents(thing) if type(it) is not dict or "__spec__" not in it]
