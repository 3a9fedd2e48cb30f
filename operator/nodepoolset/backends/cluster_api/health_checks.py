"""Finds the MachineHealthChecks that cover an adopted MachineDeployment, but not its successor."""

from collections.abc import Iterator

from nodepoolset.backends.cluster_api.config import CLUSTER_LABEL
from nodepoolset.backends.cluster_api.units import DEPLOYMENT_LABEL, Unit, name_of
from nodepoolset.backends.documents import at, merged
from nodepoolset.cluster.api import Json
from nodepoolset.cluster.wire_scheduling import label_selector_of
from nodepoolset.rollout.model.workload import selects

_SET_LABEL = "cluster.x-k8s.io/set-name"
_LABELS = "template.metadata.labels"
_ADVISED_LABEL = "health-check"
_UNKNOWN_NAME = "?"  # No selector can hold this value.


def lost_health_checks(checks: list[Json], unit: Unit, successor: Json) -> Iterator[str]:
    """`successor` is the pool's config.machineDeployment."""
    spec = unit.owner["spec"]
    cluster = spec["clusterName"]
    given = {CLUSTER_LABEL: cluster, DEPLOYMENT_LABEL: _UNKNOWN_NAME, _SET_LABEL: _UNKNOWN_NAME}
    now = [given | (at(spec, _LABELS) or {}) | {DEPLOYMENT_LABEL: unit.name}]
    now += [at(machine, "metadata.labels") for machine in unit.machines]
    later = merged(at(successor, _LABELS) or {}, given)
    ours = [check for check in checks if check["spec"]["clusterName"] == cluster]
    kept = [_rules_of(check) for check in ours if _covers(check, later)]
    label = f"{_ADVISED_LABEL}={later.get(_ADVISED_LABEL, unit.name)}"
    for check in ours:
        if _rules_of(check) not in kept and any(_covers(check, labels) for labels in now):
            yield (
                f"MachineHealthCheck {name_of(check)} (put the label {label} in the "
                f"MachineDeployment's spec.{_LABELS} and in config.machineDeployment.{_LABELS}, "
                f"then change the check's selector to {label})"
            )


def _covers(check: Json, labels: Json) -> bool:
    return selects(label_selector_of(check["spec"].get("selector", {})), labels)


def _rules_of(check: Json) -> Json:
    return merged(check["spec"], {"selector": None})
