"""A cluster as the JSON that `plan` reads, with no control plane behind it."""

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.cluster.wire_optional import OPTIONAL_KINDS
from nodepoolset.preview.forecast import preview
from nodepoolset.preview.reading import Reading
from nodepoolset.preview.replica import Pace
from nodepoolset.rollout.model.desired import resolve
from tests.support.manifests import pool, pool_set

NOW = 1_800_000_000.0
EARLIER = "2026-01-01T00:00:00Z"
READY = [{"type": "Ready", "status": "True", "lastTransitionTime": EARLIER}]
CSI_ZONE = "topology.ebs.csi.aws.com/zone"
CSI_NODE = "topology.topolvm.io/node"


def metadata(name, **fields):
    known = {"uid": name, "resourceVersion": "1", "generation": 1, "creationTimestamp": EARLIER}
    return {"name": name, "namespace": "default", **known, **fields}


class Items:
    """Starts with the nodes n0, n1 and so on of pool a, which run the image v1."""

    def __init__(self, *zones):
        self.zones = zones
        self.nodes, self.pods, self.pdbs, self.deployments = [], [], [], []
        self.cron_jobs, self.live = {}, None
        self.optional = {kind: [] for kind in OPTIONAL_KINDS}
        spec = NodePoolSet.model_validate(pool_set("a")).spec
        ours = resolve(spec, spec.node_pools[0])
        for index, zone in enumerate(zones):
            name = f"n{index}"
            labels = ours.labels_for("prod", ours.revision)
            labels |= {names.HOSTNAME_LABEL: name, CSI_NODE: name}
            labels |= {names.ZONE_LABEL: zone, CSI_ZONE: zone}
            self.nodes.append(
                {
                    "metadata": metadata(name, labels=labels),
                    "spec": {"providerID": f"fake://{name}"},
                    "status": {"conditions": READY, "allocatable": {"cpu": "4"}},
                }
            )

    def run(self, app, *nodes, kind="StatefulSet", annotations=None, claim=None, cpu="0", **spec):
        owners = [{"kind": kind, "name": app, "uid": app, "controller": True}] if kind else []
        spec["containers"] = [{"name": "app", "resources": {"requests": {"cpu": cpu}}}]
        if claim:
            spec["volumes"] = [{"persistentVolumeClaim": {"claimName": claim}}]
        if kind == "Job":
            spec["restartPolicy"] = "Never"
        if kind == "DaemonSet":
            template = {"template": {"spec": spec}}
            self.optional["daemonsets.apps"].append({"metadata": metadata(app), "spec": template})
        meta = {"labels": {"app": app}, "annotations": annotations or {}, "ownerReferences": owners}
        self.pods += (
            {
                "metadata": metadata(f"{app}-{index}-x", **meta),
                "spec": spec | {"nodeName": node},
                "status": {"phase": "Running", "conditions": READY},
            }
            for index, node in enumerate(nodes)
        )

    def protect(self, app, name=None, **rule):
        spec = {"selector": {"matchLabels": {"app": app}}, **rule}
        self.pdbs.append({"metadata": metadata(name or app), "spec": spec})

    def volume(self, claim, key, value):
        term = {"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}
        spec = {
            "claimRef": {"namespace": "default", "name": claim},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
            "local" if key == names.HOSTNAME_LABEL else "csi": {},
        }
        volume = {"metadata": metadata(f"pv-{claim}"), "spec": spec, "status": {"phase": "Bound"}}
        self.optional["persistentvolumes"].append(volume)
        self.optional["persistentvolumeclaims"].append({"metadata": metadata(claim)})

    def plan(self, *, compare=False, pod_start=15, **fields):
        """By default the file has a new image."""
        fields = {"replicas": len(self.zones), "image": "v2"} | fields
        wanted = pool_set(pool("a", **fields)) | {"metadata": metadata("prod")}
        reading = Reading(
            live=self.live,
            nodes=self.nodes,
            pods=self.pods,
            pdbs=self.pdbs,
            deployments=self.deployments,
            optional=self.optional,
            cron_jobs=self.cron_jobs,
        )
        pace = Pace(boot=90, delete=30, pod_start=pod_start, pod_stop=5)
        return preview(reading, NodePoolSet.model_validate(wanted), pace, NOW, compare=compare)
