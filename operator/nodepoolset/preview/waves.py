"""Groups sets by their depth in `after`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter


def waves_of(keys: Iterable[str], after: Mapping[str, Sequence[str]]) -> dict[int, list[str]]:
    """By number, from 1. A set in a cycle, or after one, is in none.

    `after` may hold more sets than `keys`. A set that it lacks counts as one of the first wave.
    """
    sorter, wanted = TopologicalSorter(after), set(keys)
    with suppress(CycleError):  # the sorter still gives out all that no cycle holds
        sorter.prepare()
    waves, number = defaultdict[int, list[str]](list), 1
    while ready := sorter.get_ready():
        for key in sorted(wanted.intersection(ready)):
            waves[number].append(key)
        sorter.done(*ready)
        number += 1
    return dict(waves)
