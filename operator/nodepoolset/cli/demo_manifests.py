"""The manifests that the demo applies."""

from collections.abc import Mapping

from nodepoolset.api import names
from nodepoolset.backends.fake.objects import body_of
from nodepoolset.cluster.api import POLICY, Api, Json, path

NAME = "demo"
NAMESPACE = "default"
POOLS = ("system", "web", "batch")
NODES_PER_POOL = 2
BAD_IMAGE = "os-v4-broken"

RACERS = ("plain", "spare")
RACE_NODES = 12
RACE_APPS = 6
RACE_REPLICAS = 4
RACE_PODS = RACE_APPS * RACE_REPLICAS

CLOUD = {
    "apiVersion": names.API_VERSION,
    "kind": "FakeCloud",
    "metadata": {"name": "default"},
    "spec": {"brokenImages": [BAD_IMAGE]},
}
SLOWER_CLOUD = CLOUD | {"spec": {"bootTime": "2s"}}


def pool_set(images: Mapping[str, str], *, at_once: int, deadline: str = "15m") -> Json:
    return {
        "apiVersion": names.API_VERSION,
        "kind": names.KIND,
        "metadata": {"name": NAME},
        "spec": {
            "backend": {"name": "fake"},
            "nodePoolUpdatePolicy": {
                "maximumConcurrentNodePoolUpdate": at_once,
                "progressDeadline": deadline,
            },
            "nodePools": [
                {"name": pool, "replicas": NODES_PER_POOL, "image": images[pool]} for pool in POOLS
            ],
        },
    }


def racing_set(name: str, image: str) -> Json:
    rolling: Json = {"maxSurge": 1} | ({"spareCapacity": {}} if name == "spare" else {})
    pool = {"name": "main", "replicas": RACE_NODES, "image": image}
    spec = {
        "backend": {"name": "fake"},
        "nodePools": [pool | {"updateStrategy": {"rollingUpdate": rolling}}],
    }
    return body_of(names.KIND, {"name": name}, spec)


def racing_deployment(set_name: str, app: str) -> Json:
    """Two of its pods fill half of a node."""
    manifest = deployment(app, RACE_REPLICAS)
    pod = manifest["spec"]["template"]["spec"]
    pod["nodeSelector"] = {names.SET_LABEL: set_name}
    pod["containers"][0]["resources"] = {"requests": {"cpu": "1"}}
    return manifest


async def deploy(api: Api, manifest: Json) -> None:
    """Applies a Deployment, and a PDB for it."""
    app = manifest["metadata"]["name"]
    await api.apply(path("apis/apps/v1", "deployments", app, namespace=NAMESPACE), manifest)
    await api.apply(path(POLICY, "poddisruptionbudgets", app, namespace=NAMESPACE), pdb(app))


def deployment(pool: str, replicas: int) -> Json:
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": pool},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": pool}},
            "template": {
                "metadata": {"labels": {"app": pool}},
                "spec": {
                    "nodeSelector": {names.POOL_LABEL: pool},
                    "containers": [{"name": "app", "image": "app"}],
                },
            },
        },
    }


def pdb(pool: str) -> Json:
    return {
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": pool},
        "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": pool}}},
    }
