"""A unit is one zone of a group, read from its MachineDeployment, MachineSets and Machines."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from pydantic import Field, ValidationError

from nodepoolset.api import names
from nodepoolset.api.base import Model
from nodepoolset.api.status import Reason
from nodepoolset.backends.documents import at
from nodepoolset.cluster.api import Json
from nodepoolset.cluster.wire import conditions_of
from nodepoolset.rollout.model.provider import Bounds, GroupSpec, Machine, MachineState, Problem
from nodepoolset.rollout.model.workload import Taint

CAPI = "apis/cluster.x-k8s.io/v1beta2"
DEPLOYMENT_LABEL = "cluster.x-k8s.io/deployment-name"
MIN_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size"
MAX_SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size"
RECORD = f"{names.GROUP}/group"
TALLY = f"{names.GROUP}/tally"
CLAIM = f"{names.GROUP}/claim"
DELETING = f"{names.GROUP}/deleting"
HOOK = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/nodepoolset"

_REVISION = "machinedeployment.clusters.x-k8s.io/revision"
_REFUSALS = {
    Reason.QUOTA_EXCEEDED: re.compile(r"quota|LimitExceeded", re.IGNORECASE),
    Reason.STOCKOUT: re.compile(r"Insufficient\w*Capacity|POOL_EXHAUSTED|AllocationFailed"),
}


class Record(Model):
    """The annotation nodepoolset.dev/group. It is stored in users' clusters: only add fields."""

    name: str
    pool: str
    revision: str
    labels: dict[str, str]
    taints: list[Taint]
    zones: list[str]
    bounds: Bounds | None = None
    zone: str
    """The zone of this unit."""
    head: bool = False
    """The head unit is created, changed and deleted last, so its record is valid for the group."""

    @classmethod
    def of(cls, group: GroupSpec, zone: str, *, head: bool) -> "Record":
        return cls(
            name=group.name,
            pool=group.pool,
            revision=group.revision,
            labels=dict(sorted(group.labels.items())),
            taints=sorted(group.taints),
            zones=list(group.zones),
            bounds=group.bounds,
            zone=zone,
            head=head,
        )

    def as_spec(self) -> GroupSpec:
        return GroupSpec(
            name=self.name,
            pool=self.pool,
            revision=self.revision,
            template=None,
            labels=self.labels,
            taints=frozenset(self.taints),
            zones=tuple(self.zones),
            bounds=self.bounds,
        )


class Tally(Model):
    """The annotation nodepoolset.dev/tally, written in the same patch as the replicas."""

    asked: list[str] = Field(default_factory=list)
    """Tokens that are already counted in the replicas, and have no Machine yet."""
    newest: tuple[str, list[str]] = ("", [])
    """At the time of the request: the newest creation time, and the Machines created at it."""
    claimed: dict[str, str] = Field(default_factory=dict)
    """The most recent tokens that have a Machine, each with that Machine's name."""
    receipts: list[str] = Field(default_factory=list)
    """UIDs of deleted Machines for which the replicas have already been lowered."""


class Claim(Model):
    """The annotation nodepoolset.dev/claim, on a MachineDeployment that is listed in `existing`."""

    set: str
    pool: str


def name_of(item: Json) -> str:
    return str(item["metadata"]["name"])


def annotations_of(item: Json | None) -> dict[str, str]:
    return at(item, "metadata.annotations") or {}


def is_deleting(item: Json) -> bool:
    return "deletionTimestamp" in item["metadata"]


def is_paused(item: Json) -> bool:
    return bool(at(item, "spec.paused")) or "cluster.x-k8s.io/paused" in annotations_of(item)


def new_conditions_of(item: Json) -> dict[str, Json]:
    """The conditions of v1beta2. Cluster API before 1.9 has none."""
    return conditions_of({"status": at(item, "status.v1beta2") or {}} if _is_old(item) else item)


def old_conditions_of(item: Json) -> dict[str, Json]:
    kept = at(item, "status.deprecated.v1beta1") or {}
    return conditions_of(item if _is_old(item) else {"status": kept})


def _is_old(item: Json) -> bool:
    return item.get("apiVersion") == "cluster.x-k8s.io/v1beta1"


def has_observed(item: Json) -> bool:
    """After a reconcile that ends in an error, only the conditions show the new generation."""
    seen = (item.get("status", {}), new_conditions_of(item).get("ScalingUp", {}))
    return any(each.get("observedGeneration", 0) >= item["metadata"]["generation"] for each in seen)


def claim_on(item: Json | None) -> Claim | None:
    """All sets of the namespace read this, so a mistyped value must not raise."""
    if stored := annotations_of(item).get(CLAIM):
        with suppress(ValidationError):
            return Claim.model_validate_json(stored)
    return None


def tally_on(item: Json | None) -> Tally:
    return Tally.model_validate_json(annotations_of(item).get(TALLY, "{}"))


@dataclass(frozen=True, kw_only=True)
class Unit:
    owner: Json
    """The object that the operator creates: the MachineDeployment itself, or a NodePool."""
    deployment: Json | None
    scaler: Json
    """Whichever of `owner` and `deployment` has the replicas field that decides the size."""
    sets: list[Json]
    machines: list[Json]
    """Oldest first."""

    @property
    def name(self) -> str:
        return name_of(self.owner)

    @cached_property
    def record(self) -> Record:
        return Record.model_validate_json(annotations_of(self.owner)[RECORD])

    @cached_property
    def tally(self) -> Tally:
        return tally_on(self.scaler)

    @property
    def deleting(self) -> bool:
        return is_deleting(self.owner) or DELETING in annotations_of(self.owner)

    @property
    def replicas(self) -> int:
        return int(self.scaler["spec"].get("replicas", 0))

    @property
    def lags(self) -> bool:
        """Whether the owner's replicas have yet to reach the MachineDeployment."""
        live = self.deployment is not None and not is_deleting(self.owner)
        return live and (at(self.deployment, "spec.replicas") or 0) != self.replicas

    @property
    def unfilled(self) -> int:
        counted = sum(m["metadata"]["uid"] not in self.tally.receipts for m in self.machines)
        return max(self.replicas - counted, 0)

    @cached_property
    def arrivals(self) -> dict[str, str]:
        """Pairs each requested token with a new Machine that it can claim."""
        (since, known), taken = self.tally.newest, set(self.tally.claimed.values())
        new = (
            name_of(each)
            for each in self.machines
            if each["metadata"]["creationTimestamp"] >= since and not is_deleting(each)
            if name_of(each) not in known and name_of(each) not in taken
        )
        return dict(zip(self.tally.asked, new, strict=False))

    @property
    def superseded(self) -> set[str]:
        """The MachineSets whose template is no longer the MachineDeployment's."""
        ranked = sorted(self.sets, key=lambda each: int(annotations_of(each).get(_REVISION, 0)))
        return {name_of(each) for each in ranked[:-1]}

    @property
    def obstacle(self) -> str | None:
        """Why Cluster API says that it cannot create the missing Machines.

        A failed preflight check shows only on the MachineSet. A missing template also shows on the
        MachineDeployment, which may have no MachineSet then.
        """
        sizes = Counter(map(set_of, self.machines))
        sources = [
            each
            for each in self.sets
            if name_of(each) not in self.superseded
            if sizes[name_of(each)] < each["spec"].get("replicas", 0)
        ]
        sources += [self.deployment] if self.deployment else []
        return next(filter(None, map(_obstacle_of, filter(has_observed, sources))), None)

    def shrinks_with(self, machine: Json | None) -> bool:
        """Whether lowering the replicas would shrink this Machine's MachineSet.

        With OnDelete, it shrinks the oldest superseded MachineSet that still has replicas. None
        stands for a Machine that has not been created yet.
        """
        old = [s for s in self.sets if name_of(s) in self.superseded and s["spec"].get("replicas")]
        first = min(
            old, key=lambda s: (s["metadata"]["creationTimestamp"], name_of(s)), default=None
        )
        return first is None or (machine is not None and name_of(first) == set_of(machine))

    def as_machines(self, zone: str, creation_error: str | None = None) -> list[Machine]:
        """The unit's machines, including one for each replica that has no Machine yet."""
        tokens = {name: token for token, name in self.tally.claimed.items()}
        # A new Machine is hidden until its claim is stored, after which its token cannot change.
        hidden = set(self.arrivals.values())
        real = [
            self._machine_of(each, zone, tokens.get(name_of(each)))
            for each in self.machines
            if name_of(each) not in hidden
        ]
        message = creation_error or (self.obstacle if self.unfilled else None)
        others = self.unfilled - len(self.tally.asked) + len(self.arrivals)
        return real + [
            Machine(
                id=f"{self.name}/{token or f'unfilled-{number}'}",
                zone=zone,
                state=MachineState.CREATING,
                token=token,
                removable=self.shrinks_with(None),
                problem=Problem(Reason.PROVIDER_ERROR, message) if message else None,
            )
            for number, token in enumerate([*[None] * others, *self.tally.asked])
        ]

    def _machine_of(self, item: Json, zone: str, token: str | None) -> Machine:
        provider_id = item["spec"].get("providerID")
        state = MachineState.RUNNING if at(item, "status.nodeRef") else MachineState.CREATING
        conditions = old_conditions_of(item) | new_conditions_of(item)
        condition_message = at(conditions, "InfrastructureReady.message") or ""
        reasons = (reason for reason, regex in _REFUSALS.items() if regex.search(condition_message))
        reason = None if provider_id else next(reasons, None)
        return Machine(
            id=name_of(item),
            zone=zone,
            state=MachineState.DELETING if is_deleting(item) else state,
            provider_id=provider_id,
            token=token,
            drifted=set_of(item) in self.superseded,
            removable=self.shrinks_with(item),
            problem=Problem(reason, condition_message) if reason else None,
        )


def _obstacle_of(item: Json) -> str | None:
    scaling = new_conditions_of(item).get("ScalingUp", {})
    cause = scaling.get("message", "").partition("is blocked because")[2]
    created = old_conditions_of(item).get("MachinesCreated", {})
    if not cause and created.get("status") == "False":
        if created.get("reason") != "PreflightCheckFailed":
            # Its message may quote a bootstrap template, which can hold secrets.
            cause = f"{created.get('reason')}; see its condition MachinesCreated"
        elif not scaling:
            cause = created.get("message", "")
    cause = "; ".join(filter(None, (line.strip(":* ") for line in cause.splitlines())))
    return f"{item['kind']} {name_of(item)} cannot scale up: {cause}" if cause else None


def set_of(machine: Json) -> str | None:
    owners = machine["metadata"].get("ownerReferences", ())
    return next((ref["name"] for ref in owners if ref["kind"] == "MachineSet"), None)


def split(bounds: Bounds, sizes: list[int]) -> list[Bounds]:
    """Splits a group's bounds among its zones, so that each zone's size is within its bounds."""
    least, most = [0] * len(sizes), list(sizes)
    for _ in range(bounds.most - sum(sizes)):
        most[most.index(min(most))] += 1
    for _ in range(min(bounds.least, sum(sizes))):
        open_zones = (zone for zone, size in enumerate(sizes) if least[zone] < size)
        least[min(open_zones, key=least.__getitem__)] += 1
    return list(map(Bounds, least, most))


def head_last(unit: Unit) -> tuple[bool, str]:
    return unit.record.head, unit.name
