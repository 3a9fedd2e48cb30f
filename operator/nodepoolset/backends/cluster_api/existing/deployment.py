"""An existing MachineDeployment with its MachineSets and Machines, as the planner sees it."""

from dataclasses import dataclass, replace
from functools import cached_property

from nodepoolset.api import names
from nodepoolset.backends.cluster_api import removal
from nodepoolset.backends.cluster_api.existing.size_owner import why_fixed
from nodepoolset.backends.cluster_api.units import (
    RECORD,
    Claim,
    Unit,
    annotations_of,
    claim_on,
    is_deleting,
    is_paused,
    name_of,
    set_of,
)
from nodepoolset.backends.documents import at
from nodepoolset.cluster.api import Json
from nodepoolset.rollout.model.provider import ANY_ZONE, Existing, Group, Machine
from nodepoolset.rollout.model.revision import digest


def revision_of(item: Json) -> str:
    """Names the template of a MachineDeployment or a MachineSet, such as "v1.34.3:3fa9c1".

    It covers the fields that Cluster API compares, and is the same at both API versions.
    """
    spec = item["spec"]["template"]["spec"]
    references = map(_target_of, (spec.get("infrastructureRef"), at(spec, "bootstrap.configRef")))
    version = spec.get("version") or ""
    fields = [version, _zone_of(item), at(spec, "bootstrap.dataSecretName"), *references]
    return f"{version}:{digest(fields, 6)}".removeprefix(":")


def _target_of(reference: Json | None) -> list[str]:
    if not reference:
        return []
    group = reference.get("apiGroup") or reference.get("apiVersion", "").partition("/")[0]
    return [group, reference["kind"], reference["name"]]


def _zone_of(item: Json) -> str:
    return at(item, "spec.template.spec.failureDomain") or ANY_ZONE


@dataclass(frozen=True, kw_only=True)
class Deployment(Unit):
    cluster: Json
    """The Cluster that the set names."""
    set_name: str

    @classmethod
    def of(cls, unit: Unit, cluster: Json, set_name: str) -> "Deployment":
        return cls(
            owner=unit.owner,
            deployment=unit.owner,
            scaler=unit.owner,
            sets=unit.sets,
            machines=list(filter(set_of, unit.machines)),
            cluster=cluster,
            set_name=set_name,
        )

    @cached_property
    def claim(self) -> Claim | None:
        """This set's claim on it."""
        found = claim_on(self.owner)
        return found if found and found.set == self.set_name else None

    @property
    def other_owner(self) -> str | None:
        """The set that has claimed it instead, or any set that has made or adopted it."""
        namespace, other = self.owner["metadata"]["namespace"], claim_on(self.owner)
        name = self._maker or (other.set if other and not self.claim else None)
        return f"NodePoolSet {namespace}/{name}" if name else None

    @property
    def _maker(self) -> str | None:
        labels: dict[str, str] = self.owner["metadata"].get("labels", {})
        return labels.get(names.SET_LABEL) if RECORD in annotations_of(self.owner) else None

    @property
    def refusal(self) -> str | None:
        spec = self.owner["spec"]
        if self._maker:
            return f"{self.other_owner} made or adopted it. Remove it from existing"
        if self.other_owner:
            return f"it belongs to {self.other_owner}. Remove it from one of the two sets"
        if spec["clusterName"] != name_of(self.cluster):
            return f"it belongs to Cluster {spec['clusterName']}. List it in a set of that Cluster"
        field = "strategy.type" if self.is_v1beta1 else "rollout.strategy.type"
        if (strategy := at(spec, field) or "RollingUpdate") != "OnDelete":
            return (
                f"its strategy is {strategy}, so Cluster API replaces its Machines by itself. Set "
                f"{field} to OnDelete in its manifest, its ClusterClass or the Cluster's topology"
            )
        return None

    @property
    def is_v1beta1(self) -> bool:
        return str(self.owner["apiVersion"]).endswith("/v1beta1")

    @cached_property
    def why_fixed(self) -> str | None:
        return why_fixed(self.owner, self.cluster)

    @property
    def hold(self) -> str | None:
        for item in (self.cluster, self.owner):
            if is_deleting(item):
                return f"the deletion of {item['kind']} {name_of(item)}"
            if is_paused(item):
                return f"{item['kind']} {name_of(item)} to be unpaused"
        # Until then, a Machine that is removed is replaced from the old template, or not at all.
        if not self._has_its_machine_set and not self.refusal:
            return (
                f"a MachineSet for the template of MachineDeployment {self.name}, which Cluster "
                "API creates only if the infrastructure and bootstrap templates exist"
            )
        return None

    @cached_property
    def _has_its_machine_set(self) -> bool:
        latest = (each for each in self.sets if name_of(each) not in self.superseded)
        return any(revision_of(each) == revision_of(self.owner) for each in latest)

    def shrinks_with(self, machine: Json | None) -> bool:
        """The operator lowers a Machine's own MachineSet, but never takes a request back."""
        return machine is not None

    @cached_property
    def listed_machines(self) -> list[Machine]:
        revision = revision_of(self.owner)
        sources = {name_of(each): (revision_of(each), _zone_of(each)) for each in self.sets}
        built = {name_of(each): sources.get(set_of(each) or "") for each in self.machines}

        def as_built(machine: Machine) -> Machine:
            own, zone = built.get(machine.id) or (revision, machine.zone)
            # An older MachineSet has the current template when `rollout.after` has passed.
            drifted = machine.drifted and own == revision and self._has_its_machine_set
            return replace(machine, revision=own, zone=zone, drifted=drifted)

        return [as_built(each) for each in self.as_machines(_zone_of(self.owner))]

    def as_group(self, pool: str) -> Group:
        state = Existing(
            claimed=self.claim is not None,
            changed=self.claim is not None and any(map(removal.was_left_marked, self.machines)),
            refusal=self.refusal,
            fixed_size=self.replicas if self.why_fixed else None,
            why_fixed=self.why_fixed or "",
        )
        return Group(
            name=self.name,
            pool=pool,
            revision=revision_of(self.owner),
            zones=(_zone_of(self.owner),),
            hold=self.hold,
            machines=tuple(self.listed_machines),
            existing=state,
        )
