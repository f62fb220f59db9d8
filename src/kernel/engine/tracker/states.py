"""Saves the contents of one mutable object, one level deep, and puts them back into that object.

The object keeps its identity, so its aliases and views stay true. This is best effort: `changes`
checks each undoing against a digest, and gives the value up if it was not exact.
"""

from __future__ import annotations

import collections
import functools
import operator
import pickle
import random
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any, NamedTuple

from .origins import loaded

# Python fills these in by itself, at any time.
BOOKKEEPING = {
    *("__slotnames__", "_abc_impl", "__annotations__", "__annotations_cache__"),
    *("__warningregistry__", "__builtins__", "__loader__", "__spec__"),
}


def are_identical(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


class Kind(NamedTuple):
    read: Callable[[Any], Any]
    write: Callable[[Any, Any], object]
    are_same: Callable[[Any, Any], bool] = are_identical


class State(NamedTuple):
    """What an object once held."""

    part: Any
    kind: Kind
    contents: Any

    def is_current(self) -> bool:
        return self.kind.are_same(self.contents, self.kind.read(self.part))

    def put_back(self) -> None:
        self.kind.write(self.part, self.contents)


def save(part: object) -> State | None:
    cls: type = type(part)
    kind = kind_of(cls)
    return State(part, kind, kind.read(part)) if kind else None


def own_attributes(owner: object) -> dict[str, Any]:
    return {name: value for name, value in vars(owner).items() if name not in BOOKKEEPING}


def flat(mapping: Any) -> list[Any]:
    return [*mapping.keys(), *mapping.values()]


def unflat(items: list[Any]) -> dict[Any, Any]:
    return dict(zip(items, items[len(items) // 2 :]))


def container(base: Any, add: Callable[[Any, Any], object]) -> Kind:
    """Goes by the base class's methods, so that no code of a subclass runs."""

    def read(part: Any) -> list[Any]:
        items = list(base.__iter__(part))
        return [*items, *base.values(part)] if issubclass(base, dict) else items

    def write(part: Any, items: list[Any]) -> None:
        base.clear(part)
        add(part, items)

    # A set that is filled again may come out in another order.
    return Kind(read, write, have_same_members if base is set else are_identical)


def have_same_members(first: list[Any], second: list[Any]) -> bool:
    return are_identical(first, second) or set(map(id, first)) == set(map(id, second))


def write_attributes(owner: Any, items: list[Any]) -> None:
    base: Any = type if isinstance(owner, type) else object
    wanted, present = unflat(items), own_attributes(owner)
    for name in present.keys() - wanted.keys():
        base.__delattr__(owner, name)
    for name, value in wanted.items():
        if name not in present or present[name] is not value:
            base.__setattr__(owner, name, value)


def fields(*names: str) -> Kind:
    def write(part: Any, values: list[Any]) -> None:
        for name, value in zip(names, values):
            if getattr(part, name, None) is not value:
                object.__setattr__(part, name, value)

    return Kind(lambda part: [getattr(part, name, None) for name in names], write)


def read_cell(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def write_cell(cell: CellType, contents: list[Any]) -> None:
    if contents:
        cell.cell_contents = contents[0]
    else:
        del cell.cell_contents


def generator(read: Callable[[Any], Any], write: Callable[[Any, Any], object]) -> Kind:
    return Kind(read, write, lambda first, second: pickle.dumps(first) == pickle.dumps(second))


def write_frame(frame: Any, items: list[Any]) -> None:
    cache = vars(frame).get("_item_cache", {})
    cache.clear()
    for name in frame_attributes(frame):
        del vars(frame)[name]
    vars(frame).update(unflat(items))


def frame_attributes(frame: Any) -> dict[str, Any]:
    caches = ("_item_cache", "_cacher", "_cache", "_is_copy")
    # Before pandas 3, an accessor such as `plot` is kept on the object at its first use.
    return {
        name: value
        for name, value in vars(frame).items()
        if name not in caches and (name.startswith("_") or not hasattr(type(frame), name))
    }


def write_manager(manager: Any, contents: list[Any]) -> None:
    manager.blocks, *manager.axes = contents
    if manager.ndim > 1:
        manager._known_consolidated = False
        manager._rebuild_blknos_and_blklocs()


def write_array(array: Any, contents: Any) -> None:
    is_writeable, array.flags.writeable = array.flags.writeable, True
    array[...] = contents
    array.flags.writeable = is_writeable


ATTRIBUTES = Kind(lambda owner: flat(own_attributes(owner)), write_attributes)
ARRAY = Kind(
    lambda array: array.copy(order="K"),
    write_array,
    lambda first, second: first.tobytes("A") == second.tobytes("A"),
)


@functools.lru_cache(maxsize=1024)
def kind_of(cls: type) -> Kind | None:
    ordered, deque = collections.OrderedDict, collections.deque
    kinds = [
        (list, container(list, list.extend)),
        (ordered, container(ordered, lambda part, items: ordered.update(part, unflat(items)))),
        (dict, container(dict, lambda part, items: dict.update(part, unflat(items)))),
        (set, container(set, set.update)),
        (deque, container(deque, deque.extend)),
        (bytearray, Kind(bytes, lambda part, it: part.__setitem__(slice(None), it), operator.eq)),
        (type, ATTRIBUTES),
        (type(operator), ATTRIBUTES),
        (FunctionType, fields("__code__", "__defaults__", "__kwdefaults__", "__doc__")),
        (CellType, Kind(read_cell, write_cell)),
        (random.Random, Kind(random.Random.getstate, random.Random.setstate, operator.eq)),
        (
            loaded("numpy.random", "BitGenerator"),
            generator(lambda part: part.state, lambda part, it: setattr(part, "state", it)),
        ),
        (
            loaded("numpy.random", "RandomState"),
            generator(lambda part: part.get_state(False), lambda part, it: part.set_state(it)),
        ),
        (
            loaded("pandas.core.generic", "NDFrame"),
            Kind(lambda frame: flat(frame_attributes(frame)), write_frame),
        ),
        (
            loaded("pandas.core.internals.managers", "BaseBlockManager"),
            Kind(lambda manager: [manager.blocks, *manager.axes], write_manager),
        ),
        (loaded("pandas.core.internals.blocks", "Block"), fields("values", "_mgr_locs", "refs")),
        (
            loaded("pandas", "Index"),
            Kind(lambda index: list(index.names), lambda index, it: setattr(index, "names", it)),
        ),
    ]
    return next((kind for base, kind in kinds if base and issubclass(cls, base)), None)
