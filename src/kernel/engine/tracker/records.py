"""The effects of steps, kept within a budget of memory."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from dataclasses import dataclass, field

from .changes import Kept
from .settings import Values
from .states import State


@dataclass(eq=False)
class Record:
    id: int
    # None stands for a name that the step deleted, or for a value that is lost.
    values: dict[str, Kept | None] = field(default_factory=dict)
    settings: Values = field(default_factory=dict)
    # What it left in the lists and dicts that belong to libraries.
    library_states: dict[int, State] = field(default_factory=dict)
    changed_parts: set[int] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    shows_value: bool = False
    has_destroyed_array: bool = False
    seconds: float = 0


Place = tuple[Record, str, Kept]


def places(records: list[Record]) -> Iterator[Place]:
    for record in records:
        yield from ((record, name, kept) for name, kept in record.values.items() if kept)


def visible(records: list[Record]) -> dict[str, Kept]:
    """The names after these records, in the order in which they were first bound."""
    found: dict[str, Kept] = {}
    for record in records:
        for name, kept in record.values.items():
            if kept:
                found[name] = kept
            else:
                found.pop(name, None)
    return found


def copies_of(kept: Kept) -> dict[int, int]:
    return {id(it.contents): getattr(it.contents, "nbytes", 0) for it in kept.states.values()}


def memory_of(kept: Kept) -> dict[int, int]:
    """Sizes by the id of what takes the memory, so that what values share counts once."""
    sizes = {id(array): array.nbytes for array in kept.survey.arrays}
    sizes.update(copies_of(kept))
    sizes.setdefault(id(kept.value), kept.survey.other_bytes)
    return sizes


def over_budget(records: list[Record], needed: set[Kept], budget_bytes: int) -> Iterator[Place]:
    """The superseded values to give up, first those that are quickest to make for their size."""
    everything = list(places(sorted(records, key=lambda record: record.id)))
    newest = set({name: kept for _, name, kept in everything}.values())
    needed = needed | newest
    spare = [place for place in everything if place[2] not in needed]
    free_of_charge = {key for kept in needed for key in memory_of(kept)} if spare else set()
    costs = {
        kept: {key: size for key, size in memory_of(kept).items() if key not in free_of_charge}
        for _, _, kept in spare
    }
    holders = collections.Counter(key for _, _, kept in spare for key in costs[kept])
    total = sum({key: size for cost in costs.values() for key, size in cost.items()}.values())
    total += sum({k: size for kept in needed for k, size in copies_of(kept).items()}.values())
    # An older value that the step has used stays, but takes its share of the budget.
    in_use = {key: size for kept in needed - newest for key, size in memory_of(kept).items()}
    of_newest = {key for kept in newest for key in memory_of(kept)} if in_use else set()
    total += sum(size for key, size in in_use.items() if key not in of_newest)
    spare = [place for place in spare if any(costs[place[2]].values())]
    for place in sorted(spare, key=lambda it: it[0].seconds / sum(costs[it[2]].values())):
        if total <= budget_bytes:
            return
        yield place
        for key, size in costs[place[2]].items():
            holders[key] -= 1
            total -= 0 if holders[key] else size
