"""The labels, taints and cordon that one node should have, and the record of which are ours."""

from dataclasses import replace
from typing import NamedTuple

from nodepoolset.api import names
from nodepoolset.api.status import Step
from nodepoolset.rollout.model.actions import PatchNode
from nodepoolset.rollout.model.context import PlanContext
from nodepoolset.rollout.model.desired import DesiredPool
from nodepoolset.rollout.model.in_place import records_end_of, reports_version
from nodepoolset.rollout.model.member import IRREVOCABLE, Member
from nodepoolset.rollout.model.pool import Pool
from nodepoolset.rollout.model.workload import (
    AFTER_READY,
    GANG_MOVING,
    NO_EXECUTE,
    NO_SCHEDULE,
    PREFER_NO_SCHEDULE,
    InPlaceMarks,
    Marks,
    Node,
    Taint,
)

OUTDATED = Taint(names.OUTDATED_TAINT, "", PREFER_NO_SCHEDULE)
REMOVING = Taint(names.REMOVING_TAINT, "", NO_SCHEDULE)
_IDENTITY = frozenset({names.SET_LABEL, names.POOL_LABEL, names.REVISION_LABEL})
_CORDONED = (Step.DRAINING, *IRREVOCABLE)
_EXCLUDE = names.EXCLUDE_FROM_LOAD_BALANCERS_LABEL


class RolloutMarks(NamedTuple):
    """The marks that depend on the state of the rollout, apart from the node's own ticket."""

    outdated_taint: bool
    scale_down_disabled: bool
    serves_local_traffic: bool = False
    """A load balancer must go on reaching the node, although it is being drained."""
    after_ready_taint: bool = False
    gang_moving_taint: bool = False


class PatchCache:
    """Most nodes of a group are alike, so their patch is computed once."""

    def __init__(self, ctx: PlanContext) -> None:
        self._ctx = ctx
        self._label_keys: dict[str, list[str]] = {}
        self._patches: dict[object, PatchNode | None] = {}

    def patch_for(
        self, pool: Pool, member: Member, node: Node, wanted: RolloutMarks
    ) -> PatchNode | None:
        """None if the node is already as it should be."""
        group, marks = member.group, node.marks
        if member.awaits_setup and marks is None and member.step not in _CORDONED:
            return None
        unique = member.ticket or member.awaits_setup or pool.in_place
        if unique or (marks is None and group.taints):
            return _patch_for(self._ctx, pool, member, node, wanted)
        if (keys := self._label_keys.get(group.name)) is None:
            in_spec = pool.desired.labels if pool.desired else {}
            keys = [*_IDENTITY, *group.labels.keys() - _IDENTITY, *in_spec]
            self._label_keys[group.name] = keys
        values = map(node.labels.get, [*keys, *marks.labels] if marks else keys)
        state = (marks, node.taints, node.unschedulable, node.shielded, *values)
        kind = (group.name, member.machine.revision, wanted, state)
        if (patch := self._patches.get(kind, False)) is False:
            patch = self._patches[kind] = _patch_for(self._ctx, pool, member, node, wanted)
        return patch.for_node(node) if isinstance(patch, PatchNode) else None


def cordon_of(node: Node) -> PatchNode:
    """For a node whose machine is being deleted. Nothing else about it matters any more."""
    return PatchNode(
        node=node.name,
        version=node.version,
        labels={},
        taints=node.taints,
        unschedulable=True,
        shielded=node.shielded,
        marks=replace(node.marks or Marks(), cordon=True),
    )


def _patch_for(
    ctx: PlanContext, pool: Pool, member: Member, node: Node, wanted: RolloutMarks
) -> PatchNode | None:
    group = member.group
    ours = node.marks or _inherited_from_group(pool, member, node)
    record_in_place = _in_place_marks(ctx, pool, member, node) if pool.in_place else None
    if node.in_place and record_in_place and node.in_place.owner != record_in_place.owner:
        ours = Marks()  # an earlier set's labels and taints stay
    if pool.desired and pool.desired.startup_taints:  # only the node's agent removes these
        ours = replace(ours, taints=ours.taints - {t.slot for t in pool.desired.startup_taints})
    leaving = member.step in _CORDONED

    desired = None if pool.observed.frozen else pool.desired
    if desired and member.deselected and not member.ticket:
        labels, taints = {}, set[Taint]()
        ours = replace(ours, labels=ours.labels | _IDENTITY)
    elif desired:
        revision = record_in_place.revision if record_in_place else member.revision
        labels = desired.labels_for(ctx.resource.metadata.name, revision)
        taints = _taints_from_spec(ctx, desired, member, node)
    else:
        labels = {k: v for k, v in node.labels.items() if k in ours.labels and k != _EXCLUDE}
        taints = {t for t in node.taints if t.slot in ours.taints} - {OUTDATED, GANG_MOVING}
    if member.step is Step.REMOVING and pool.drain_rules.stop_daemon_pods:
        taints.add(REMOVING)
    if leaving and not wanted.serves_local_traffic:
        labels.setdefault(_EXCLUDE, node.labels.get(_EXCLUDE, "true"))
    if wanted.outdated_taint or (leaving and OUTDATED in node.taints):
        taints.add(OUTDATED)
    if wanted.gang_moving_taint:
        taints.add(GANG_MOVING)
    if member.awaits_setup:
        taints &= node.taints

    written = {key: value for key, value in labels.items() if node.labels.get(key) != value}
    removed = {key: None for key in ours.labels - labels.keys() if key in node.labels}
    slots = {taint.slot for taint in taints}
    all_taints = frozenset(taints | {t for t in node.taints if t.slot not in slots | ours.taints})
    all_taints -= {AFTER_READY}
    if wanted.after_ready_taint and (AFTER_READY in node.taints or not member.awaits_setup):
        all_taints |= {AFTER_READY}
    cordons = leaving and not node.unschedulable
    marks = Marks(
        labels=frozenset((ours.labels & labels.keys()) | written.keys()) - _IDENTITY,
        taints=(ours.taints & slots) | {taint.slot for taint in taints - node.taints},
        cordon=leaving and (ours.cordon or cordons),
        shield=wanted.scale_down_disabled and (ours.shield or not node.shielded),
        in_place=record_in_place,
    )
    if leaving:
        since = None if cordons else ours.drain_since
        marks = replace(marks, drain_since=since or ctx.now)
    unschedulable = leaving or (node.unschedulable and not ours.cordon)
    shielded = wanted.scale_down_disabled or (node.shielded and not ours.shield)

    # An empty record says that the group's labels and taints on this node are someone else's.
    declared = bool(labels.keys() - _IDENTITY or taints or group.labels.keys() - _IDENTITY)
    record = marks if marks != Marks() or (desired and (declared or group.taints)) else None
    before = (node.taints, node.unschedulable, node.shielded, node.marks)
    if (all_taints, unschedulable, shielded, record) == before and not written and not removed:
        return None
    return PatchNode(
        node=node.name,
        version=node.version,
        labels={**written, **removed},
        taints=all_taints,
        unschedulable=unschedulable,
        shielded=shielded,
        marks=record,
        clears_requests=member.step is Step.RETURNING and record_in_place != node.in_place,
    )


def _in_place_marks(
    ctx: PlanContext, pool: Pool, member: Member, node: Node
) -> InPlaceMarks | None:
    stored, update, frozen = node.in_place, member.update, pool.observed.frozen
    if frozen and not update and (stored is None or stored.released):
        return stored
    if stored is None or stored.owner != ctx.set_key:
        revision = member.machine.revision or ""
        stored = InPlaceMarks(owner=ctx.set_key, pool="", revision=revision, updated_at=ctx.now)
    released = not update and (pool.observed.orphaned or (member.deselected and not frozen))
    marks = replace(stored, pool=pool.name, released=released)
    if update and member.step is Step.UPDATING:
        return replace(marks, attempt=update.attempt)
    if update and not records_end_of(node, update):
        return replace(
            marks,
            revision=update.attempt.revision,
            updated_at=update.since,
            accepted_kubelet=None
            if reports_version(node, update.attempt.version)
            else node.kubelet,
            attempt=None,
        )
    return marks


def _taints_from_spec(
    ctx: PlanContext, desired: DesiredPool, member: Member, node: Node
) -> set[Taint]:
    taints = {taint for taint in desired.taints if taint.effect != NO_EXECUTE}
    # A node gets NoExecute taints only at creation, and keeps them while its group has them.
    inherited = (node.taints & member.group.taints) - desired.startup_taints
    taints |= {taint for taint in inherited if taint.effect == NO_EXECUTE}
    # Some providers cannot taint a node at creation. Tainting it before it has pods is as safe.
    if node.marks is None and not ctx.cluster.pods_to_drain(node.name):
        taints |= desired.evicting_taints & member.group.taints
    return taints | desired.fallback_taints(node.taints, taints)


def _inherited_from_group(pool: Pool, member: Member, node: Node) -> Marks:
    """On a node with no record yet, the labels and taints that came from its group are ours."""
    if (group := member.group).existing:
        return Marks()
    taints = group.taints - pool.unlisted_taints(group)
    return Marks(
        labels=frozenset(group.labels.keys() & node.labels.keys()) - _IDENTITY,
        taints=frozenset({t.slot for t in taints} & {t.slot for t in node.taints}),
    )
