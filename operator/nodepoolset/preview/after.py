"""Which pools would wait for the sets in `after`, and which of those would never let them go."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from nodepoolset.api.after import After
from nodepoolset.api.history import Entry
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.api.rollouts import PoolTemplate, RolloutCause
from nodepoolset.api.status import Blocker, Reason
from nodepoolset.api.values import seconds
from nodepoolset.preview.linked import LeaderReading
from nodepoolset.preview.reading import Reading
from nodepoolset.preview.results import LEADER_HALTED, Follows, Gate, Note, PoolChange
from nodepoolset.rollout.gates.after import held_by_leaders, mistake_in_after
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.history import History
from nodepoolset.rollout.model.leaders import Found, Leader, leader_of, leaders_of, values_of
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.quota import Unreadable
from nodepoolset.rollout.model.snapshot import Snapshot
from nodepoolset.rollout.model.templates import template_in
from nodepoolset.rollout.model.text import listed, named, quoted, span
from nodepoolset.rollout.planner import observe, sync


@dataclass(slots=True)
class Order:
    follows: list[Follows] = field(default_factory=list)
    warnings: list[Blocker] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def with_gates(self, change: PoolChange) -> PoolChange:
        gates = [
            Gate(kind="After", message=_in_words(each))
            for each in self.follows
            if change.name in each.pools
        ]
        return change.model_copy(update={"gates": [*gates, *change.gates]})

    def assumptions(self) -> Iterator[str]:
        if any(each.pools for each in self.follows):
            yield "A set's own timeline starts once the sets in after let it"


def order_of(snapshot: Snapshot, reading: Reading, now: float) -> Order:
    resource, order = snapshot.resource, Order()
    if not resource.spec.after:
        return order
    leaders = leaders_of(resource, lambda key: _find(reading, key))
    snapshot = replace(snapshot, leaders=leaders, history=_history(reading, now))
    ctx = sync(observe(snapshot, now)).ctx
    for after in resource.spec.after:
        _add_entry(order, ctx, after, reading)
    waits = any(each.pools for each in order.follows)
    if (mistake := mistake_in_after(ctx)) and waits:
        order.warnings.insert(0, Blocker(reason=Reason.INVALID_SPEC, message=mistake))
        order.follows = [each.model_copy(update={"blocks": True}) for each in order.follows]
    elif mistake:
        message = f"{mistake}. This change does not wait for that, but a later update will"
        order.notes.append(Note(reason="InvalidAfter", message=message))
    order.notes += _notes_on_leaders(ctx, reading, waits=waits)
    return order


def _find(reading: Reading, key: str) -> Found:
    found = reading.leaders.get(key)
    if isinstance(found, LeaderReading):
        return leader_of(found.resource)
    # With a reason it would be a mistake, but the operator may have rights that the user lacks.
    return None if found is None else Unreadable()


def _history(reading: Reading, now: float) -> History:
    """Without any entry, the live spec tells what the pools ran before."""
    if reading.history and reading.history.entries:
        return reading.history
    templates = _templates_of(reading.live) if reading.live else {}
    return History(entries={0: Entry(number=0, since=now, templates=templates)})


def _templates_of(resource: NodePoolSet) -> dict[str, PoolTemplate]:
    return {pool.name: template_in(resource.spec, pool) for pool in resource.spec.node_pools}


def _add_entry(order: Order, ctx: PlanContext, after: After, reading: Reading) -> None:
    key = after.key_from(ctx.resource.metadata.namespace)
    updating = [pool for pool in ctx.pools if _is_about_to_update(pool)]
    held = [pool for pool in updating if _waits_for(ctx, after, pool)]
    order.notes += (_not_ordered(ctx, after, key, pool) for pool in updating if pool not in held)
    differing, soak_left = [], None
    if held and isinstance(leader := reading.leaders.get(key), LeaderReading):
        ours, theirs = _templates_of(ctx.resource), _templates_of(leader.resource)
        order.notes += _not_tried(key, leader.resource, held)
        awaited = [name for name in ours if name in theirs]
        # A pool that the other set lacks goes with the pools that both have.
        if all(pool.entry in theirs for pool in held):
            awaited = list(dict.fromkeys(pool.entry for pool in held))
        differing = [
            f"{words} in pool {name}"
            for name in awaited
            for words in _differences(after, ours[name], theirs[name])
        ]
        if differing:
            order.warnings.append(_will_differ(key, differing, in_files=leader.in_files))
        elif (finished := _finished_at(leader, awaited)) is not None:
            soak_left = round(max(finished + seconds(after.soak or "0") - ctx.now, 0))
    follows = Follows(
        set=key,
        pools=[pool.name for pool in held],
        soak_seconds=seconds(after.soak or "0"),
        soak_left_seconds=soak_left,
        blocks=bool(differing),
    )
    order.follows.append(follows)


def _is_about_to_update(pool: Pool) -> bool:
    rollout = pool.ledger.rollout
    if rollout is None or rollout.started or pool.observed.skipped:
        return False
    return rollout.cause is RolloutCause.UPDATE


def _waits_for(ctx: PlanContext, after: After, pool: Pool) -> bool:
    """Asks the operator's own gate, with a leader that has not been read and so holds all."""
    resource = ctx.resource
    alone = resource.model_copy(
        update={"spec": resource.spec.model_copy(update={"after": [after]})}
    )
    leaders = {after.key_from(resource.metadata.namespace): Unreadable()}
    snapshot = replace(ctx.snapshot, resource=alone, leaders=leaders)
    return held_by_leaders(replace(ctx, snapshot=snapshot), pool) is not None


def _not_ordered(ctx: PlanContext, after: After, key: str, pool: Pool) -> Note:
    rollout, desired, history = pool.ledger.rollout, pool.desired, ctx.snapshot.history
    assert rollout
    assert desired
    assert history
    before = history.template_of(rollout.from_revision)
    if desired.existing:
        why = "after does not order pools with existing"
    elif before and any(_differences(after, desired.stored_template, before)):
        why = "it returns to the previous template"
    else:
        why = f"it changes no field in matching ({', '.join(after.ordered_fields)})"
    message = (
        f"Pool {pool.name} ({quoted(rollout.change)}) does not wait for set {key}, because {why}"
    )
    return Note(reason="NotOrdered", message=message)


def _not_tried(key: str, leader: NodePoolSet, held: list[Pool]) -> Iterator[Note]:
    theirs = {pool.name: pool for pool in leader.spec.node_pools}
    for name in dict.fromkeys(pool.entry for pool in held):
        if name not in theirs:
            why = "it has no such pool. This one waits for the pools that both sets have"
        elif theirs[name].replicas == 0 and not theirs[name].autoscaling:
            why = "that pool has no nodes there"
        else:
            continue
        message = f"Set {key} does not try the change of pool {name} first, because {why}"
        yield Note(reason="NotTried", message=message)


def _differences(after: After, ours: PoolTemplate, theirs: PoolTemplate) -> Iterator[str]:
    others = values_of(theirs, after.ordered_fields)
    for name, value in values_of(ours, after.ordered_fields).items():
        if others[name] != value:
            own, other = (quoted(str(each or "unset"), 80) for each in (value, others[name]))
            yield "another config" if name == "config" else f"{name} {other} instead of {own}"


def _will_differ(key: str, differing: list[str], *, in_files: bool) -> Blocker:
    has = "will have" if in_files else "is not among the files, and has"
    fix = "Give it the same values" if in_files else "Change it too, and plan both with -f"
    message = (
        f"This set waits until set {key} runs the same values, but that {has} "
        f"{listed(differing)}. {fix}, or take the field out of matching"
    )
    return Blocker(reason="LeaderDiffers", message=message)


def _finished_at(leader: LeaderReading, pools: list[str]) -> float | None:
    """None unless each of these pools already runs what it will have after the apply."""
    wanted, running = _templates_of(leader.resource), leader.live and leader_of(leader.live).pools
    times = []
    for name in pools:
        own = running.get(name) if running else None
        if own is None or own.finished_at is None or own.template != wanted[name]:
            return None
        times.append(own.finished_at)
    return max(times, default=None)


def _notes_on_leaders(ctx: PlanContext, reading: Reading, *, waits: bool) -> Iterator[Note]:
    for key, leader in ctx.snapshot.leaders.items():
        if isinstance(unread := reading.leaders.get(key), Unreadable):
            message = f"{unread.why}, so this plan does not check that it lets this set go on"
            yield Note(reason="ChecksOff", message=message)
        elif waits and isinstance(leader, Leader) and leader.halted and key != ctx.set_key:
            message = f"Set {key} {leader.halted}, and holds this one for as long as that lasts"
            yield Note(reason=LEADER_HALTED, message=message)
    if waits and reading.history and (why := reading.history.unreadable):
        pools = named("pool", sorted({p.name for p in ctx.pools if _is_about_to_update(p)}))
        message = (
            f"{why}, so this plan cannot tell if {pools} would return to the previous template, "
            "which waits for no set"
        )
        yield Note(reason="ChecksOff", message=message)


def _in_words(follows: Follows) -> str:
    if (left := follows.soak_left_seconds) is not None:
        rest = f", and soaks it for {span(left)} more" if left else ""
        return f"set {follows.set} has finished this change{rest}"
    soak = f", and a soak of {span(follows.soak_seconds)}" if follows.soak_seconds else ""
    return f"waits for set {follows.set} to finish this change{soak}"
