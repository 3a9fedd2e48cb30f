"""Pools made on demand: which Pods' placement groups get one, and from which template."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from nodepoolset.api import names
from nodepoolset.api.status import PoolStatus
from nodepoolset.rollout.actions import Tell
from nodepoolset.rollout.intent import PoolIntent
from nodepoolset.rollout.marks import group_labels
from nodepoolset.rollout.packing import Bin, pack
from nodepoolset.rollout.provider import Group, GroupSpec
from nodepoolset.rollout.state import ARRIVING, Pool, Rollout
from nodepoolset.rollout.words import listed, numbers_in
from nodepoolset.rollout.workload import NO_SCHEDULE, Pod, PodKind, Taint

_FIRST_GKE_WITH_NAMED_POLICIES = (1, 31, 1, 2010000)
_PROVIDER_NAME = re.compile(r"[a-z]([-a-z0-9]{0,37}[a-z0-9])?")
_MOST_TOLD = 100
_LONG = 60.0


@dataclass(frozen=True, slots=True)
class Demand:
    intent: PoolIntent
    pods: list[Pod]
    """Those that the group serves, running or pending."""


def pool_of(group: Group | GroupSpec) -> str:
    value = group.labels.get(names.DEMAND_LABEL)
    return f"{group.pool}/{value}" if value else group.pool


def find_demands(
    rollout: Rollout,
    intents: Sequence[PoolIntent],
    groups: Mapping[str, Sequence[Group]],
    before: Mapping[str, PoolStatus],
) -> dict[str, Demand]:
    """By pool name: each group that exists or is under way, and each new one that Pods ask for."""
    templates = {intent.name: intent for intent in intents if intent.on_demand}
    if not templates:
        return {}
    served: dict[str, PoolIntent] = {}
    for name in sorted(groups.keys() | before.keys()):
        template, _, value = name.partition("/")
        if value and template in templates:
            served[value] = _instance(rollout, templates[template], value, groups.get(name, ()))
    for value, pods in sorted(rollout.cluster.pods_by_demand.items(), key=_by_age):
        for pod in _oldest_first(pods):
            if pod.unschedulable and value not in served:
                _open(rollout, pod, value, list(templates.values()), served)
    demands = {}
    for value, intent in served.items():
        asking = _oldest_first(rollout.cluster.pods_by_demand.get(value, {}))
        demands[intent.name] = Demand(intent, [p for p in asking if _admits(rollout, intent, p)])
    return demands


def _oldest_first(pods: Mapping[str, Pod]) -> list[Pod]:
    return sorted(pods.values(), key=lambda pod: (pod.created, pod.key))


def _by_age(item: tuple[str, Mapping[str, Pod]]) -> tuple[float, str]:
    return min(pod.created for pod in item[1].values()), item[0]


def _instance(
    rollout: Rollout, template: PoolIntent, value: str, groups: Sequence[Group]
) -> PoolIntent:
    """Whether a group is tainted is settled when it is made."""
    taint = Taint(names.PLACEMENT_GROUP_LABEL, value, NO_SCHEDULE)
    pods = rollout.cluster.pods_by_demand.get(value, {}).values()
    tainted = (
        any(taint in group.taints for group in groups)
        if groups
        else any(
            each.key == taint.key and each.tolerates(taint)
            for pod in pods
            if template.on_demand and pod.namespace in template.on_demand.namespaces
            for each in pod.placement.tolerations
        )
    )
    labels = {names.PLACEMENT_GROUP_LABEL: value, names.DEMAND_LABEL: value}
    if policy := template.template.policy_name:
        labels[names.POLICY_NAME_LABEL] = policy
    intent = replace(
        template,
        name=f"{template.name}/{value}",
        labels={**template.labels, **labels},
        taints=template.taints | {taint} if tainted else template.taints,
    )
    if groups and rollout.snapshot.inventory.labels_groups_by_name:
        # A successor could not have the name, and so the label, that the Pods select.
        return replace(intent, revision=groups[0].revision, taints=groups[0].taints)
    return intent


def _open(
    rollout: Rollout,
    pod: Pod,
    value: str,
    templates: list[PoolIntent],
    served: dict[str, PoolIntent],
) -> None:
    if rollout.snapshot.resource.deleting:
        return
    reasons = []
    # A machine with GPUs comes last for a Pod that any template would suit.
    for template in sorted(templates, key=lambda each: _has_gpus(rollout, each)):
        intent = _instance(rollout, template, value, ())
        reason = next(_objections(rollout, intent, pod), None)
        if not (reason := reason or _why_no_new_group(rollout, template, value, served)):
            served[value] = intent
            return
        reasons.append(f"pool {template.name} {reason}")
    tell(rollout, pod, listed(reasons, separator="; "))


def _has_gpus(rollout: Rollout, template: PoolIntent) -> bool:
    return any("/" in resource for resource in rollout.snapshot.shapes[template.name].allocatable)


def _why_no_new_group(
    rollout: Rollout, template: PoolIntent, value: str, served: Mapping[str, PoolIntent]
) -> str | None:
    most = template.on_demand.max_groups if template.on_demand else 0
    if sum(intent.entry == template.name for intent in served.values()) >= most:
        return f"already has its {most} groups. Wait for one to retire, or raise maxGroups"
    nodes = rollout.cluster.nodes.values()
    if any(node.labels.get(names.PLACEMENT_GROUP_LABEL) == value for node in nodes):
        return "makes no group where another pool's nodes have that name. Choose another"
    if rollout.snapshot.inventory.labels_groups_by_name and not _PROVIDER_NAME.fullmatch(value):
        return "needs a name of up to 39 lowercase letters, digits and '-', with a letter first"
    return None


def _admits(rollout: Rollout, intent: PoolIntent, pod: Pod) -> bool:
    if pod.node is None and (reason := next(_objections(rollout, intent, pod), None)):
        if pod.unschedulable:
            tell(rollout, pod, f"its group exists in pool {intent.entry}, which {reason}")
        return False
    return True


def _objections(rollout: Rollout, intent: PoolIntent, pod: Pod) -> Iterator[str]:
    if not intent.on_demand or pod.namespace not in intent.on_demand.namespaces:
        yield f"does not list namespace {pod.namespace} in onDemand.namespaces"
    shape = rollout.snapshot.shapes[intent.entry]
    labels = {**shape.labels, **group_labels(rollout, intent, intent.revision)}
    labels[names.ZONE_LABEL] = (intent.zones or rollout.snapshot.inventory.default_zones)[0]
    terms = pod.placement.terms
    if not pod.placement.allows("", labels, ()):
        unmet = sorted({r.key for term in terms for r in term if not r.holds(labels.get(r.key))})
        yield f"does not match the Pod's selector on {listed(unmet)}"
    if not pod.placement.allows("", labels, intent.taints):
        unmet = sorted(taint.key for taint in intent.taints if not pod.placement.tolerates(taint))
        yield f"has the taint {listed(unmet)}, which the Pod does not tolerate"
    if lacking := Bin.of(shape.allocatable).lacks(pod):
        yield f"has machines with less {listed(lacking)} than the Pod requests"
    version = intent.template.version or rollout.snapshot.inventory.control_plane_version or ""
    names_policy = any(r.key == names.POLICY_NAME_LABEL for term in terms for r in term)
    if "-gke." in version and names_policy and numbers_in(version) < _FIRST_GKE_WITH_NAMED_POLICIES:
        yield f"runs {version}, and a named placement policy needs 1.31.1-gke.2010000 or later"


def size_for(rollout: Rollout, pool: Pool, demand: Demand, had: int) -> int:
    """A group grows for its Pods, and shrinks only by machines that it has yet to get."""
    intent, cluster = demand.intent, rollout.cluster
    least, most = intent.limits or (0, 0)
    if pool.has_outdated and pool.slot and not pool.soak_since:
        return max(min(had, most), least)  # the Pods that its own drains evict are no new demand
    nodes = [member.node for member in pool.members if member.node and member.staying]
    daemons = [p for n in nodes[:1] for p in cluster.pods_on(n.name) if p.kind is PodKind.DAEMON]
    empty = Bin.of(rollout.snapshot.shapes[intent.entry].allocatable, daemons)
    bins = [
        Bin({"pods": 0}) if n.cordoned_by_others else Bin.of(n.allocatable, cluster.pods_on(n.name))
        for n in nodes
    ]
    coming = sum(m.staying and not m.node and not m.refusal for m in pool.members)
    bins += [Bin(dict(empty.free)) for _ in range(coming + len(pool.requested))]
    for pod in pack((pod for pod in demand.pods if pod.unschedulable), bins, empty, most):
        reason = (
            f"its group is at the {most} nodes of autoscaling.maxReplicas in pool {intent.entry}"
        )
        if not empty.fits(pod):
            reason = f"the DaemonSets leave it too little of a node of pool {intent.entry}"
        tell(rollout, pod, reason)
    return max(min(len(bins), most), least)


def tell_of_waits(rollout: Rollout) -> None:
    """Pods that have a group, and for long no node and none on its way."""
    for pool in rollout.pools:
        coming = any(ticket.step in ARRIVING for ticket in pool.tickets)
        for pod in pool.asking if not coming or pool.backoffs else ():
            arrived = (m.node.conditions.get("Ready", 0.0) for m in pool.members if m.node)
            if rollout.passed(max(pod.changed, *arrived, 0.0) + _LONG):
                reason = "its requests fit its group's nodes, so see what the scheduler says"
                if pool.blockers or pool.excuses or pool.frozen:
                    reason = f"pool {pool.name} is blocked or waiting; the set's status says why"
                tell(rollout, pod, reason)


def tell(rollout: Rollout, pod: Pod, reason: str) -> None:
    if pod.uid not in rollout.told and len(rollout.told) < _MOST_TOLD:
        rollout.told.add(pod.uid)
        meta = rollout.snapshot.resource.metadata
        message = f"NodePoolSet {meta.namespace}/{meta.name} makes no node for this Pod: {reason}"
        rollout.request(Tell(pod.namespace, pod.name, pod.uid, message))
