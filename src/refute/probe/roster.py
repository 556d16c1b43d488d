"""Matching the tests of this run to the baseline's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence


def numbers(known: Sequence[str], found: Sequence[str]) -> list[int | None]:
    """For each id in `found`, its place in `known`.

    A parameter's id may hold a time, an address or a planted change. So the cases of one function
    that match no id are matched in order, if as many are left on both sides.
    """
    if list(known) == list(found):
        return list(range(len(known)))
    places: dict[str, list[int]] = defaultdict(list)
    for number, name in enumerate(known):
        places[name].append(number)
    result = [places[name].pop(0) if places.get(name) else None for name in found]
    spare: dict[str, list[int]] = defaultdict(list)
    for number in sorted(number for left in places.values() for number in left):
        spare[function(known[number])].append(number)
    unmatched: dict[str, list[int]] = defaultdict(list)
    for index, name in enumerate(found):
        if result[index] is None:
            unmatched[function(name)].append(index)
    for name, indexes in unmatched.items():
        if len(indexes) == len(spare[name]):
            for index, number in zip(indexes, spare[name], strict=True):
                result[index] = number
    return result


def function(test: str) -> str:
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]
