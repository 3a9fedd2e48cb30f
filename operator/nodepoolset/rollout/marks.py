"""The labels, taints and cordons that the operator keeps on its nodes, and its record of them."""

from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.api.status import Blocker, Reason, Step
from nodepoolset.rollout.actions import MarkNode, Result
from nodepoolset.rollout.autoscaling import needs_shield
from nodepoolset.rollout.intent import PoolIntent
from nodepoolset.rollout.provider import MachineState
from nodepoolset.rollout.state import Member, Pool, Rollout
from nodepoolset.rollout.words import quoted
from nodepoolset.rollout.workload import NO_EXECUTE, PREFER_NO_SCHEDULE, Marks, Node, Taint

OUTDATED = Taint(names.OUTDATED_TAINT, "", PREFER_NO_SCHEDULE)
_IDENTITY = frozenset({names.SET_LABEL, names.POOL_LABEL, names.REVISION_LABEL})
_EXCLUDE = names.EXCLUDE_FROM_LOAD_BALANCERS_LABEL
# A change whose reply was lost may have been made all the same.
_SHOWS_WITHIN = 15.0
# Conflicts and a busy API server are over sooner. A webhook that is down is not.
_MOST_RETRIES = 8


def group_labels(rollout: Rollout, intent: PoolIntent, revision: str) -> dict[str, str]:
    return {
        **intent.labels,
        names.SET_LABEL: rollout.snapshot.resource.metadata.name,
        names.POOL_LABEL: intent.entry,
        names.REVISION_LABEL: revision,
    }


def stand_ins(intent: PoolIntent, has: frozenset[Taint], wanted: set[Taint]) -> set[Taint]:
    """A taint that gave way to a NoExecute one stays wherever that cannot be put."""
    keys = {taint.key for taint in intent.evicting_taints - has}
    slots = {taint.slot for taint in wanted}
    return {taint for taint in has if taint.key in keys and taint.slot not in slots}


def mark_nodes(rollout: Rollout) -> bool:
    """Returns whether pods evicted now would find every node marked as it should be."""
    rolling = [pool for pool in rollout.pools if pool.rolling]
    arrived = {p.name for p in rolling if any(m.sound and not m.outdated for m in p.members)}
    moving = any(not pool.stuck for pool in rolling)
    shields = {member for pool in rollout.pools for member in needs_shield(pool)}
    in_place = True
    changes = _Changes(rollout)
    for pool, member in rollout.members():
        node = member.node
        if node is None or member.machine.state is MachineState.DELETING:
            continue
        # Between two pools the taint stays, rather than come off and go on again.
        repels = pool.name in arrived or (moving and (bool(arrived) or OUTDATED in node.taints))
        repels = member.step is Step.WAITING or (repels and member.outdated and not pool.frozen)
        if action := changes.of(pool, member, node, repels=repels, shields=member in shields):
            pool.tidy = False
            rollout.request(action)
            last = rollout.recall.get(action.key)
            if last and last.problem and (last.failed or last.attempts >= _MOST_RETRIES):
                pool.blockers.append(_refused(node, last.problem.message))
            elif (OUTDATED in action.taints) != (OUTDATED in node.taints) or (
                node.unschedulable and not action.unschedulable
            ):
                in_place = False
    return in_place


def is_cordoned(rollout: Rollout, node: Node) -> bool:
    """Also false while a change of ours to the node, perhaps an uncordon, has yet to show."""
    last = rollout.recall.get(("node", node.name))
    if last and isinstance(last.action, MarkNode) and last.action.version == node.version:
        return node.unschedulable and (last.action.unschedulable or last.result is Result.FAILED)
    return node.unschedulable


def awaits_an_uncordon(rollout: Rollout, pool: Pool) -> bool:
    """A node whose drain was undone stands in for another only once it serves again."""
    return any(_has_our_cordon(rollout, m.node) for m in pool.members if m.node and m.staying)


def _has_our_cordon(rollout: Rollout, node: Node) -> bool:
    marks, last = node.marks, rollout.recall.get(("node", node.name))
    if marks and marks.cordon:
        return True
    if last is None or last.failed or not isinstance(sent := last.action, MarkNode):
        return False
    # An earlier attempt may have been a cordon whose reply was lost.
    cordons = last.attempts > 0 or (sent.marks is not None and sent.marks.cordon)
    unseen = cordons and sent.version == node.version
    return unseen and not rollout.passed(last.repeat_at + _SHOWS_WITHIN)


class _Changes:
    """Most nodes of a group are alike, so their change is worked out once."""

    def __init__(self, rollout: Rollout) -> None:
        self._rollout = rollout
        self._keys: dict[str, list[str]] = {}
        self._known: dict[object, MarkNode | None] = {}

    def of(
        self, pool: Pool, member: Member, node: Node, *, repels: bool, shields: bool
    ) -> MarkNode | None:
        group, marks = member.group, node.marks
        if member.ticket or (marks is None and group.taints):
            return _change(self._rollout, pool, member, node, repels=repels, shields=shields)
        if group.name not in self._keys:
            wanted = pool.intent.labels if pool.intent else {}
            self._keys[group.name] = [*_IDENTITY, *group.labels.keys() - _IDENTITY, *wanted]
        keys = [*self._keys[group.name], *marks.labels] if marks else self._keys[group.name]
        state = (marks, node.taints, node.unschedulable, node.shielded, *map(node.labels.get, keys))
        if (known := self._known.get(kind := (group.name, repels, shields, state), False)) is False:
            known = _change(self._rollout, pool, member, node, repels=repels, shields=shields)
            self._known[kind] = known
        return known.on(node) if isinstance(known, MarkNode) else None


def _change(
    rollout: Rollout, pool: Pool, member: Member, node: Node, *, repels: bool, shields: bool
) -> MarkNode | None:
    group = member.group
    ours = node.marks or _born_with(member, node)
    leaving = member.step in (Step.DRAINING, Step.REMOVING)

    intent = None if pool.frozen else pool.intent
    if intent:
        labels = group_labels(rollout, intent, group.revision)
        taints = {taint for taint in intent.taints if taint.effect != NO_EXECUTE}
        # NoExecute comes only with birth, and goes once the group has given it up.
        taints |= {t for t in node.taints & group.taints if t.effect == NO_EXECUTE}
        # Some providers cannot taint a node from birth. Until it has pods, that is as good.
        if node.marks is None and not rollout.cluster.pods_to_drain(node.name):
            taints |= intent.evicting_taints & group.taints
        taints |= stand_ins(intent, node.taints, taints)
    else:
        labels = {k: v for k, v in node.labels.items() if k in ours.labels and k != _EXCLUDE}
        taints = {t for t in node.taints if t.slot in ours.taints and t != OUTDATED}
    if leaving:
        labels.setdefault(_EXCLUDE, node.labels.get(_EXCLUDE, "true"))
    if repels or (leaving and OUTDATED in node.taints):
        taints.add(OUTDATED)

    written = {key: value for key, value in labels.items() if node.labels.get(key) != value}
    erased = {key: None for key in ours.labels - labels.keys() if key in node.labels}
    slots = {taint.slot for taint in taints}
    all_taints = frozenset(taints | {t for t in node.taints if t.slot not in slots | ours.taints})
    cordons = leaving and not node.unschedulable
    marks = Marks(
        labels=frozenset((ours.labels & labels.keys()) | written.keys()) - _IDENTITY,
        taints=(ours.taints & slots) | {taint.slot for taint in taints - node.taints},
        cordon=leaving and (ours.cordon or cordons),
        shield=shields and (ours.shield or not node.shielded),
    )
    if leaving:
        since = None if cordons else ours.drain_since
        marks = replace(marks, drain_since=since or rollout.now)
    unschedulable = leaving or (node.unschedulable and not ours.cordon)

    # An empty record is kept only to tell that the group's labels were on the node before.
    declared = bool(labels.keys() - _IDENTITY or taints or group.labels.keys() - _IDENTITY)
    record = marks if marks != Marks() or (intent and (declared or group.taints)) else None
    shielded = shields or (node.shielded and not ours.shield)
    unchanged = (all_taints, unschedulable, shielded) == (
        node.taints,
        node.unschedulable,
        node.shielded,
    )
    if unchanged and not written and not erased and record == node.marks:
        return None
    return MarkNode(
        node=node.name,
        version=node.version,
        labels={**written, **erased},
        taints=all_taints,
        unschedulable=unschedulable,
        shielded=shielded,
        marks=record,
    )


def _born_with(member: Member, node: Node) -> Marks:
    group = member.group
    return Marks(
        labels=frozenset(group.labels.keys() & node.labels.keys()) - _IDENTITY,
        taints=frozenset({t.slot for t in group.taints} & {t.slot for t in node.taints}),
    )


def _refused(node: Node, words: str) -> Blocker:
    return Blocker(
        reason=Reason.CLUSTER_UNREACHABLE,
        message=f"The cluster refuses a change to node {node.name}: {quoted(words)}. Let the "
        "operator patch nodes, in RBAC and in any admission rule or webhook",
        node=node.name,
    )
