"""Finds all that can be reached from a value, and digests it.

pickle does the walking, since it passes over lists and dicts at the speed of C and libraries
already tell it what their objects' state is. Nothing is ever unpickled.
"""

from __future__ import annotations

import collections
import contextlib
import copyreg
import gc
import hashlib
import io
import itertools
import operator
import pathlib
import pickle
import sys
import threading
import types
import warnings
import weakref
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from . import mentions
from .classes import (
    ATOMS,
    attributes_of,
    bytes_of,
    fixtures,
    is_a,
    is_atom,
    is_exported,
    is_users_plain_class,
    is_written_in_python,
    pandas_state,
    referents,
    slots,
)
from .mentions import Mentions
from .origins import (
    is_local,
    is_users,
    is_users_scope,
    loaded,
    module_name_of,
    package_of,
    shell,
    user_names,
)
from .states import own_attributes, read_cell

CONTAINERS = {list, dict, set, bytearray}
# These cannot change, but hold what can.
HOLDERS: tuple[type, ...] = (
    *(types.MethodType, types.MappingProxyType, property, classmethod, staticmethod),
    *(type({}.keys()), type({}.values()), type({}.items())),
)
LOCKS = (type(threading.Lock()), type(threading.RLock()))
SMALL_ARRAY_BYTES = 1 << 16
# Past this many objects, strings are taken to be data rather than paths or formulas.
MOST_OBJECTS_WITH_HINTS = 2000


@dataclass
class Survey:
    # It covers everything but the contents of `arrays`, and the insides of `opaque` parts.
    digest: bytes = b""
    # The mutable objects, by id. Two values that have one in common are aliases.
    parts: dict[int, Any] = field(default_factory=dict)
    # The arrays that own their memory.
    arrays: list[Any] = field(default_factory=list)
    # The parts whose state cannot be read, such as generators. Any use counts as changing them.
    opaque: set[int] = field(default_factory=set)
    # The libraries' modules, classes and functions.
    libraries: list[Any] = field(default_factory=list)
    # What the user's functions among it may do when called.
    mentions: Mentions = field(default_factory=Mentions)
    has_figure: bool = False
    is_complete: bool = True
    other_bytes: int = 0


def survey(value: object, with_parts: bool = True) -> Survey:
    walker = Walker(Digest())
    found = walker.found
    try:
        walker.dump(value)
        while walker.waiting:
            walker.dump(walker.state_of(walker.waiting.popleft()))
    except Exception:  # noqa: BLE001 - any class's own code may run here, and fail in any way.
        found.is_complete, found.mentions.uses_everything = False, True
        walker.mark_opaque(value)
    found.digest, found.other_bytes = walker.sink.hash.digest(), walker.sink.size
    if with_parts:
        seen = walker.memo.copy()
        del seen[id(user_names)]
        found.parts.update({key: it for key, (_, it) in seen.items() if type(it) in CONTAINERS})
        found.mentions.uses_everything |= value is user_names or holds_all_names(found)
        if len(seen) <= MOST_OBJECTS_WITH_HINTS:
            for _, text in seen.values():
                if type(text) is str:
                    found.mentions.add_string(text)
    return found


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Without warnings, and without the garbage collections that many new objects would set off."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        if was_enabled:
            gc.enable()


def holds_all_names(found: Survey) -> bool:
    # A model's formula keeps the global variables, but is seen to use them when it is compiled.
    if any(package_of(module_name_of(it)) in ("patsy", "formulaic") for it in found.libraries):
        return False
    held = gc.get_referents(*(it for it in found.parts.values() if type(it) in CONTAINERS))
    return any(map(operator.is_, held, itertools.repeat(user_names)))


def checksum(array: Any) -> int:
    return zlib.crc32(array.ravel(order="K").view("u1")) if array.nbytes else 0


class Digest:
    """A file that keeps nothing but a hash of what is written."""

    def __init__(self) -> None:
        self.hash, self.size = hashlib.sha256(), 0

    def write(self, data: Any) -> None:
        self.hash.update(data)
        # pickle writes small objects in frames of 64 kB, and more tightly than memory holds them.
        size = memoryview(data).nbytes
        self.size += size if size > 1 << 17 else 4 * size


class Walker(pickle.Pickler):
    def __init__(self, sink: Digest) -> None:
        super().__init__(sink, protocol=5)
        self.sink, self.found = sink, Survey()
        # The global variables count as already seen: each is a value of its own.
        self.memo = {id(user_names): (0, user_names)}
        self.waiting: collections.deque[Any] = collections.deque()
        self.generators = (loaded("random", "_inst"), loaded("numpy.random.mtrand", "_rand"))

    def reducer_override(self, thing: Any) -> Any:
        """Leaves each object for later, so that a long chain of them needs no deep recursion."""
        if thing is int:
            return NotImplemented
        self.waiting.append(thing)
        return int, ()

    def state_of(self, thing: Any) -> object:
        cls: type = type(thing)
        if cls in ATOMS:
            return repr(thing)
        if is_users_plain_class(cls):
            # The user's own `__getstate__` might print, or leave something out.
            self.found.parts[id(thing)] = thing
            return cls, attributes_of(thing), slots(thing)
        if issubclass(cls, fixtures()) or any(thing is it for it in self.generators):
            return id(thing)
        if issubclass(cls, (types.ModuleType, type, types.FunctionType)):
            return self.definition(thing)
        if cls is types.CodeType:
            self.found.mentions.add(mentions.of_code(thing))
            return id(thing)
        if cls in (types.BuiltinFunctionType, types.MethodWrapperType):
            self.found.libraries.append(thing)
            return thing.__name__, thing.__self__
        if issubclass(cls, HOLDERS):
            return referents(thing)
        if issubclass(cls, weakref.ref):
            return weakref.ref.__call__(thing)
        if issubclass(cls, pathlib.PurePath):
            return str(thing)
        if is_a(cls, "numpy", "dtype") or is_a(cls, "numpy", "generic") and thing.base is None:
            return repr(thing.dtype if is_a(cls, "numpy", "generic") else thing), bytes_of(thing)
        if is_a(cls, "matplotlib.artist", "Artist"):
            # A figure is slow to pickle, and changes whenever it is drawn.
            figure = getattr(thing.figure, "figure", None)
            self.mark_opaque(thing if figure is None else figure)
            self.found.has_figure = True
            return id(thing)
        self.found.parts[id(thing)] = thing
        try:
            return cls, self.contents(thing)
        except Exception:  # noqa: BLE001 - a class may refuse to be pickled with any error.
            self.mark_opaque(thing)
            return cls, referents(thing)

    def mark_opaque(self, thing: object) -> None:
        self.found.parts[id(thing)] = thing
        self.found.opaque.add(id(thing))

    def definition(self, thing: Any) -> object:
        if isinstance(thing, types.FunctionType):
            is_own = is_users_scope(thing.__globals__)
            # A decorator's or factory's product holds the user's functions and values.
            if is_own or not is_exported(thing):
                self.found.parts[id(thing)] = thing
                scope = thing.__globals__
                home = None if scope is user_names else sys.modules.get(scope.get("__name__", ""))
                defaults = thing.__defaults__, thing.__kwdefaults__
                return is_own and thing.__code__, home, defaults, thing.__closure__, vars(thing)
        elif thing is shell.user_module:
            self.found.mentions.uses_everything = True
        elif is_users(thing) if isinstance(thing, type) else is_local(thing):
            self.found.parts[id(thing)] = thing
            bases = thing.__bases__ if isinstance(thing, type) else ()
            return type(thing), bases, sorted(own_attributes(thing).items())
        self.found.libraries.append(thing)
        return id(thing)

    def contents(self, thing: Any) -> object:
        """Raises an error if the object does not tell."""
        cls = type(thing)
        if cls is types.CellType:
            return read_cell(thing)
        if issubclass(cls, LOCKS):
            return repr(thing)
        if cls is memoryview:
            return thing.obj
        if is_a(cls, "numpy", "ndarray"):
            return self.array(thing), getattr(thing, "__dict__", None)
        if is_a(cls, "numpy.random", "Generator"):
            return thing.bit_generator, thing.bit_generator._seed_seq
        if (state := pandas_state(thing)) is not None:
            return state
        if issubclass(cls, io.IOBase) and thing.closed:
            return "closed"
        if cls is types.GeneratorType and thing.gi_frame is None:
            return "exhausted"
        attributes = attributes_of(thing)
        if hasattr(cls, "cache_info") and not is_exported(thing):
            return tuple(thing.cache_info()), referents(thing)
        reducer: Any = copyreg.dispatch_table.get(cls)
        try:
            reduced = reducer(thing) if reducer else thing.__reduce_ex__(5)
        except Exception:
            if not is_written_in_python(cls):
                raise
            return attributes, slots(thing)
        if isinstance(reduced, str):
            self.found.libraries.append(thing)
            del self.found.parts[id(thing)]
            return id(thing)
        items = [list(it) for it in reduced[3:5] if it is not None]
        # The function that would rebuild it matters only as a method, which stands for an object.
        maker = reduced[0] if isinstance(reduced[0], types.MethodType) else None
        if attributes is not None:
            self.found.parts[id(attributes)] = attributes
        return maker, reduced[1:3], items, attributes if is_users(cls) else None

    def array(self, array: Any) -> object:
        plain = loaded("numpy", "ndarray")
        layout = array.shape, array.strides, repr(array.dtype), array.flags.writeable
        if isinstance(array.base, plain) or is_a(type(array.base), "mmap", "mmap"):
            is_constant = not isinstance(array.base, plain) and not array.flags.writeable
            return layout, None if is_constant else array.base
        data = plain.view(array, plain)
        if array.dtype.hasobject and array.dtype.kind != "O":
            return layout, data.tolist()
        self.found.arrays.append(array)
        # Another library's object lends its memory here, and is seen as this array's contents.
        lender = array.base if type(array.base) in (bytearray, memoryview) else None
        if array.dtype.kind == "O":
            items = data.ravel(order="K").tolist()
            mutable = {cls for cls in set(map(type, items)) if not is_atom(cls)}
            return layout, mutable and [item for item in items if type(item) in mutable]
        return layout, lender, array.nbytes <= SMALL_ARRAY_BYTES and checksum(data)
