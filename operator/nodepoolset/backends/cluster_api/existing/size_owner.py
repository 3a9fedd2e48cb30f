"""Finds who else writes a MachineDeployment's replicas.

Under OnDelete, lower replicas make Cluster API delete a Machine of the oldest MachineSet, which it
chooses itself. So if someone else could take a surge back, the operator must not surge.
"""

import json
from contextlib import suppress

from nodepoolset.backends.cluster_api.units import MAX_SIZE, MIN_SIZE, annotations_of, name_of
from nodepoolset.backends.documents import at
from nodepoolset.cluster.api import Json

_TOPOLOGY_NAME = "topology.cluster.x-k8s.io/deployment-name"
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_OUR_MANAGER = "nodepoolset"


def why_fixed(deployment: Json, cluster: Json) -> str | None:
    """Completes "It cannot surge, because ...". None means that it can."""
    if writer := _writer_of_replicas(deployment, cluster):
        return f"{writer}, and undoing a surge would delete a Machine of Cluster API's choice"
    return None


def _writer_of_replicas(deployment: Json, cluster: Json) -> str | None:
    metadata, annotations = deployment["metadata"], annotations_of(deployment)
    entry = metadata.get("labels", {}).get(_TOPOLOGY_NAME)
    entries = at(cluster, "spec.topology.workers.machineDeployments") or ()
    if any(each["name"] == entry and "replicas" in each for each in entries):
        return f"the topology of Cluster {name_of(cluster)} sets its replicas"
    if MIN_SIZE in annotations and MAX_SIZE in annotations:
        return "the cluster autoscaler sets its replicas"
    with suppress(ValueError):
        if at(json.loads(annotations.get(_LAST_APPLIED, "{}")), "spec.replicas") is not None:
            return "the manifest that was last applied to it sets its replicas"
    if found := next(filter(_enforces_replicas, metadata.get("managedFields", ())), None):
        return f"the field manager {found['manager']} sets its replicas"
    return None


def _enforces_replicas(entry: Json) -> bool:
    """A single `kubectl create`, `edit`, `patch` or `scale` is not repeated. Any other may be."""
    manager = entry.get("manager", _OUR_MANAGER)
    once = entry["operation"] == "Update" and manager.startswith("kubectl")
    return at(entry, "fieldsV1.f:spec.f:replicas") is not None and not (
        once or manager == _OUR_MANAGER
    )
