"""Puts the forecasts of several sets together: their waves, and their peak use of each quota.

Each set was simulated alone, so this is arithmetic on those results, and no joint simulation.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from nodepoolset.api.status import Reason
from nodepoolset.preview.linked import LeaderReading, LeaderReadings, QuotaReading
from nodepoolset.preview.results import (
    LEADER_HALTED,
    FleetPreview,
    Follows,
    Preview,
    QuotaPeak,
    Wave,
)
from nodepoolset.preview.waves import waves_of
from nodepoolset.rollout.model.leaders import keys_in_after
from nodepoolset.rollout.model.quota import Amounts, limits_of
from nodepoolset.rollout.model.text import named

# A set with less than this left to do has ended, whatever the rounding.
_INSTANT = 1e-3


@dataclass(slots=True)
class _Schedule:
    starts: dict[str, float] = field(default_factory=dict)
    ends: dict[str, float] = field(default_factory=dict)
    demand: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By quota, the highest."""


def preview_fleet(
    previews: Sequence[Preview], leaders: LeaderReadings, quotas: Mapping[str, QuotaReading]
) -> FleetPreview:
    sets = {each.key: each for each in previews}
    after = {
        key: list(keys_in_after(each.resource))
        for key, each in leaders.items()
        if isinstance(each, LeaderReading)
    } | {key: [own.set for own in each.after or ()] for key, each in sets.items()}
    waves = waves_of(sets, after)
    changing = {key: each for key, each in sets.items() if _changes(each)}
    limits = {name: limits_of(each.quota) for name, each in quotas.items() if each.quota}
    unknown = {key: why for key, each in changing.items() if (why := _why_unknown(each, changing))}
    schedule = _schedule({k: each for k, each in changing.items() if k not in unknown}, limits)
    for key in changing.keys() - schedule.ends.keys() - unknown.keys():
        unknown[key] = "the time of a set before it is not known"
    unknown = dict(sorted(unknown.items()))
    peaks = [_peak(name, sets, limits.get(name), schedule.demand[name]) for name in quotas]
    return FleetPreview(
        waves=[_wave(number, keys, changing, schedule) for number, keys in waves.items()],
        in_no_wave=sorted(set(sets).difference(*waves.values())),
        seconds=None if unknown else round(max(schedule.ends.values(), default=0)),
        unknown=unknown,
        quotas=peaks,
        assumptions=list(_assumptions(changing, unknown, peaks)),
    )


def _changes(found: Preview) -> bool:
    if found.forecast and found.forecast.timeline:
        return True
    return any(pool.effects not in (["nothing"], ["skipped"]) for pool in found.pools)


def _awaited(found: Preview) -> list[Follows]:
    return [each for each in found.after or () if each.pools]


def _why_unknown(found: Preview, changing: Mapping[str, Preview]) -> str | None:
    if found.forecast is None:
        return "the cluster is too large to simulate"
    if not found.forecast.finishes:
        return "the rollout gets stuck"
    if any(each.reason == Reason.SURGE_QUOTA for each in found.warnings):
        return "its SurgeQuota blocks the rollout"
    halted = any(note.reason == LEADER_HALTED for note in found.notes)
    for each in _awaited(found):
        if each.blocks:
            return "after blocks the rollout"
        if halted and each.set not in changing:
            return "a set before it is Stuck, paused or rolled back"
        if each.soak_left_seconds is None and each.set not in changing:
            return f"these files do not tell when set {each.set} finishes"
    return None


def _schedule(sets: Mapping[str, Preview], limits: Mapping[str, Amounts]) -> _Schedule:
    """Goes from each start or end of a set to the next."""
    schedule, now = _Schedule(), 0.0
    left = {key: each.forecast.seconds for key, each in sets.items() if each.forecast}
    while True:
        due = {key: at for key in left if (at := _start(sets[key], schedule.ends)) is not None}
        if not due:
            return schedule
        running = [sets[key] for key, at in due.items() if at <= now + _INSTANT]
        speeds = _speeds(running, limits, schedule)
        ends = (left[key] / speed for key, speed in speeds.items())
        step = min([*ends, *(at - now for key, at in due.items() if key not in speeds)])
        for key, speed in speeds.items():
            schedule.starts.setdefault(key, now)
            left[key] -= step * speed
            if left[key] < _INSTANT:
                schedule.ends[key] = now + step
                del left[key]
        now += step


def _start(found: Preview, ends: Mapping[str, float]) -> float | None:
    """None while a set before it has not ended."""
    times = [0.0]
    for each in _awaited(found):
        if each.soak_left_seconds is not None:
            times.append(each.soak_left_seconds)
        elif each.set in ends:
            times.append(ends[each.set] + each.soak_seconds)
        else:
            return None
    return max(times)


def _speeds(
    running: list[Preview], limits: Mapping[str, Amounts], schedule: _Schedule
) -> dict[str, float]:
    """Sets that want twice what a quota has of a resource go half as fast. Records the demand."""
    own = {each.key: (each.forecast and each.forecast.peak_quota) or {} for each in running}
    demand = defaultdict[str, Counter[str]](Counter)
    for each in running:
        demand[each.surge_quota or ""].update(own[each.key])
    for name, amounts in demand.items():
        schedule.demand[name] |= amounts

    def speed(key: str, quota: str) -> float:
        used = (resource for resource, amount in own[key].items() if amount)
        return min([1, *((limits[quota][name] or 1) / demand[quota][name] for name in used)])

    return {each.key: speed(each.key, each.surge_quota or "") for each in running}


def _wave(
    number: int, keys: list[str], changing: Mapping[str, Preview], schedule: _Schedule
) -> Wave:
    own = [key for key in keys if key in changing]
    known = own and all(key in schedule.ends for key in own)
    return Wave(
        number=number,
        sets=keys,
        changing=own,
        start_seconds=round(min(schedule.starts[key] for key in own)) if known else None,
        end_seconds=round(max(schedule.ends[key] for key in own)) if known else None,
    )


def _peak(
    name: str, sets: Mapping[str, Preview], limits: Amounts | None, demand: Counter[str]
) -> QuotaPeak:
    users = sorted(key for key, each in sets.items() if each.surge_quota == name)
    if limits is None:
        return QuotaPeak(name=name, sets=users)
    return QuotaPeak(
        name=name,
        sets=users,
        limits=dict(limits),
        peak={resource: min(demand[resource], limit) for resource, limit in limits.items()},
        demand={resource: demand[resource] for resource in limits},
    )


def _assumptions(
    changing: Mapping[str, Preview], unknown: Mapping[str, str], peaks: list[QuotaPeak]
) -> Iterator[str]:
    if any(map(_awaited, changing.values())):
        yield (
            "Each set is simulated alone, and starts when the sets before it have finished and "
            "soaked. A real pool waits only for the pool of the same name, so it may start sooner"
        )
    if changing and any(each.limits for each in peaks):
        yield (
            "The peak quota is an estimate: it adds the own peaks of the sets that roll at the "
            "same time. Over a limit, those sets are slowed in proportion. The real peak may be "
            "lower or higher, but not over the limit. Sets outside these files are not counted"
        )
    drawing = {key: each for key, each in changing.items() if each.surge_quota}
    if left_out := [
        key
        for key, each in drawing.items()
        if key in unknown or not (each.forecast and each.forecast.peak_quota)
    ]:
        yield f"The peak quota leaves out {named('set', left_out)}, whose use is not known"
