"""Notices what a step changes in place, and keeps the values from before it true where it can."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from .states import ARRAY, State, save
from .survey import SMALL_ARRAY_BYTES, Survey, checksum, survey

# Saving more of one value's parts would cost more time than it is likely to win.
MOST_SAVED_PARTS = 20_000
# The checksums of arrays as the last step that could reach them left them, by id.
known_checksums: dict[int, tuple[weakref.ref[Any], int]] = {}
# The copy that each array is known to equal, which saves writing it back before every step.
copies_in_place: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()


@dataclass(eq=False)
class Kept:
    """A value as one step left it."""

    value: Any
    survey: Survey
    # What its parts held at that time, for those that some step has changed.
    states: dict[int, State] = field(default_factory=dict)

    def has_any(self, parts: Iterable[int]) -> bool:
        return not self.survey.parts.keys().isdisjoint(parts)

    def differs(self) -> bool:
        """Whether it is other than it was, apart from the contents of the arrays that it keeps."""
        now = survey(self.value, with_parts=False)
        # An object written in C may hand out a new copy of its state each time.
        return now.digest != self.survey.digest or any(
            old is not new and not old.dtype.hasobject and checksum(old) != checksum(new)
            for old, new in zip(self.survey.arrays, now.arrays)
        )


def save_part(part: Any) -> State:
    """For a part that has been saved before, and so is an array unless it is of another kind."""
    if state := save(part):
        return state
    copy = copies_in_place[id(part)] = ARRAY.read(part)
    return State(part, ARRAY, copy)


def put_back(states: Iterable[State]) -> None:
    for state in states:
        if state.kind is ARRAY:
            if copies_in_place.get(id(state.part)) is state.contents:
                continue
            known_checksums.pop(id(state.part), None)
            state.put_back()
            copies_in_place[id(state.part)] = state.contents
        elif not state.is_current():
            state.put_back()


def is_outside_digests(state: State) -> bool:
    array, copy = state.part, state.contents
    is_intact = (array.shape, array.dtype) == (copy.shape, copy.dtype)
    return is_intact and array.nbytes > SMALL_ARRAY_BYTES and not array.dtype.hasobject


def remember_checksum(array: Any) -> int:
    key, value = id(array), checksum(array)
    known_checksums[key] = weakref.ref(array, lambda _: known_checksums.pop(key, None)), value
    return value


@dataclass
class Changes:
    # The parts that were changed and can be changed back, as they were before the step.
    before: dict[int, State]
    # The parts whose earlier contents are gone.
    destroyed: set[int]
    # The values that cannot be had again as they were.
    spoiled: set[Kept]
    has_destroyed_array: bool

    def affect(self, kept: Kept) -> bool:
        return kept in self.spoiled or kept.has_any(self.before.keys())


class Watch:
    """The values that one step can reach, as they were before it could."""

    def __init__(self, spare_bytes: int) -> None:
        self.spare_bytes = spare_bytes
        self.values: dict[int, Kept] = {}
        self.saved: dict[int, State] = {}
        self.checksums: dict[int, tuple[Any, int]] = {}
        self.opaque: set[int] = set()

    def add(self, kept: Kept) -> None:
        if not kept.survey.parts or self.values.setdefault(id(kept.value), kept) is not kept:
            return
        self.opaque |= kept.survey.opaque
        parts = itertools.islice(kept.survey.parts.items(), MOST_SAVED_PARTS)
        for key, part in [(id(kept.value), kept.value), *parts]:
            if key not in self.saved and (state := save(part)):
                self.saved[key] = state
        for array in kept.survey.arrays:
            if id(array) not in self.saved and id(array) not in self.checksums:
                self.add_array(array)

    def add_array(self, array: Any) -> None:
        key = id(array)
        # The copy of an array of objects keeps them alive, so that their addresses can be compared.
        if array.dtype.hasobject or array.nbytes <= self.spare_bytes:
            self.spare_bytes -= array.nbytes
            self.saved[key] = State(array, ARRAY, ARRAY.read(array))
        if not array.dtype.hasobject:
            known = known_checksums.get(key)
            self.checksums[key] = array, known[1] if known else remember_checksum(array)

    def finish(self, all_kept: list[Kept]) -> Changes:
        """Undoes the step for a moment, to see which values then are what they were."""
        arrays = {key for key, (it, old) in self.checksums.items() if remember_checksum(it) != old}
        before = {
            key: state
            for key, state in self.saved.items()
            if (key in arrays if key in self.checksums else not state.is_current())
        }
        for key in arrays | before.keys():
            copies_in_place.pop(key, None)
        lost_arrays = arrays - before.keys()
        destroyed = self.opaque | lost_arrays
        after = []
        for key, state in list(before.items()):
            if state.kind is ARRAY and is_outside_digests(state):
                continue
            after.append(state._replace(contents=state.kind.read(state.part)))
            try:
                put_back([state])
            except (ValueError, TypeError, AttributeError, BufferError):
                # It was resized, say.
                destroyed.add(key)
                del before[key]
        spoiled = {kept for kept in all_kept if kept.has_any(destroyed)}
        watched = list(self.values.values())
        unexplained = [kept for kept in watched if kept.differs()]
        suspects = {key for kept in unexplained for key in kept.survey.parts}
        spoiled.update(unexplained)
        others = (kept for kept in all_kept if kept not in spoiled and kept.has_any(suspects))
        spoiled.update([kept for kept in others if kept.differs()])
        if not all(kept.survey.is_complete for kept in watched):
            spoiled.update(kept for kept in all_kept if kept.survey.parts)
        elif before or spoiled:
            spoiled.update(kept for kept in all_kept if not kept.survey.is_complete)
        put_back(after)
        return Changes(before, destroyed, spoiled, bool(lost_arrays))
