"""One live test's corner of a sandbox: a namespace, a fake cloud and an operator of its own."""

import copy
import json
import signal

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import CLOUDS, GROUPS, TAINT
from nodepoolset.cluster.api import CORE, OURS, POLICY, path
from tests.support.manifests import change_pools
from tests.support.replica import log_of
from tests.support.witness import Witness, is_excluded, is_ready, label, taint_keys

QUICK = {
    "bootTime": "300ms",
    "podStartTime": "100ms",
    "podStopTime": "100ms",
    "deleteTime": "100ms",
}


class Site:
    def __init__(self, sandbox, client, name, home=None):
        """`home` is the client of the cluster that holds the set, if that is another."""
        self.home = home or client
        self.sandbox, self.client, self.name = sandbox, client, name
        self.api, self.do = client.api, client.do
        self.manifest = None
        self.generation = 0
        self.at = path(OURS, names.PLURAL, name, namespace=name)
        self._operator = None
        self._since = 0
        self._added = []
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}
        self.do(self.api.apply(path(CORE, "namespaces", name), namespace))
        self.cloud()

    def start_operator(self, *arguments, kubeconfig=None, wait=True):
        self._operator = f"operator-{self.name}"
        command = ["run", "-n", self.name, *arguments]
        self.sandbox.start_service(self._operator, *command, kubeconfig=kubeconfig)
        if wait:
            self.sandbox.wait_for_service(self._operator)

    def stop_operator(self, how=signal.SIGTERM):
        name, self._operator = self._operator, None
        return self.sandbox.processes.stop(name, how)

    def log(self):
        return log_of(self.sandbox, f"operator-{self.name}")

    def close(self):
        if self._operator:
            assert self.stop_operator() == 0
            assert [line for line in self.log() if "exception" in line] == []
        for at in self._added:
            self.do(self.api.delete(at))
        for kind in ("deployments", "statefulsets", "daemonsets"):
            self.do(self.api.delete(path("apis/apps/v1", kind, namespace=self.name)))
        self.do(self.api.delete(path("apis/batch/v1", "jobs", namespace=self.name)))
        self.do(self.api.delete(path(CORE, "pods", namespace=self.name), {"gracePeriodSeconds": 0}))
        for machine in self.machines():
            self.do(self.api.delete(f"{GROUPS}/{machine['spec']['group']}"))
            self.kill_machine(machine["metadata"]["name"])
        with self.client.changed:
            kept = self.client.history
            kept[:] = [event for event in kept if event[3] and not self._is_ours(event[3])]

    # What a user does

    def cloud(self, **spec):
        body = {"apiVersion": names.API_VERSION, "kind": "FakeCloud", "spec": QUICK | spec}
        self.do(self.api.apply(f"{CLOUDS}/{self.name}", body | {"metadata": {"name": self.name}}))

    def apply(self, manifest):
        self.manifest = copy.deepcopy(manifest)
        self.manifest["metadata"]["name"] = self.name
        backend = self.manifest["spec"]["backend"]
        if backend["name"] == "fake":
            backend["config"] = {"cloud": self.name} | backend.get("config", {})
        stored = self.home.do(self.home.api.apply(self.at, self.manifest))
        self.generation = stored["metadata"]["generation"]

    def create(self, manifest):
        self.apply(manifest)
        self.finish()
        self.start_watching()

    def update(self, **fields):
        self.apply(change_pools(self.manifest, **fields))

    def annotate(self, **values):
        annotations = {f"{names.GROUP}/{key}": value for key, value in values.items()}
        self.do(self.api.merge(self.at, {"metadata": {"annotations": annotations}}))

    def deploy(self, name, replicas=1, *, budget=None, kind="Deployment", cpu="100m", **fields):
        """`fields` may hold pool, annotations and ready, and then fields of the pod's spec."""
        labels = {"app": name} | ({"daemon": "true"} if kind == "DaemonSet" else {})
        selector = {names.SET_LABEL: self.name}
        if pool := fields.pop("pool", None):
            selector[names.POOL_LABEL] = pool
        ready = fields.pop("ready", replicas)
        metadata = {"labels": labels, "annotations": fields.pop("annotations", {})}
        container = {"name": "app", "image": "app", "resources": {"requests": {"cpu": cpu}}}
        pod = {"nodeSelector": selector, "containers": [container], **fields}
        pod.setdefault("tolerations", [{"key": TAINT, "operator": "Exists"}])
        spec = {
            "selector": {"matchLabels": labels},
            "template": {"metadata": metadata, "spec": pod},
        }
        group = "batch/v1" if kind == "Job" else "apps/v1"
        if kind == "Job":
            pod["restartPolicy"] = "Never"
            spec = {"template": spec["template"], "parallelism": replicas, "backoffLimit": 0}
        elif kind != "DaemonSet":
            spec["replicas"] = replicas
        body = {"apiVersion": group, "kind": kind, "metadata": {"name": name}, "spec": spec}
        at = path(f"apis/{group}", f"{kind.lower()}s", name, namespace=self.name)
        self.do(self.api.apply(at, body))
        if budget:
            self.protect(name, {"matchLabels": labels}, **budget)
        self.wait_until(lambda: len(self.pods(name)) == replicas and self.healthy(name) == ready)
        self.start_watching()

    def add(self, collection, name, **fields):
        """Creates an object that is deleted when the test ends. Returns it."""
        fields["metadata"] = {"name": name, **fields.get("metadata", {})}
        self._added.append(f"{collection}/{name}")
        return self.do(self.api.create(collection, fields))

    def secret(self, name, **data):
        body = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name},
            "stringData": data,
        }
        self.do(self.api.apply(path(CORE, "secrets", name, namespace=self.name), body))

    def run_pod(self, name, node, **metadata):
        """A pod that nothing starts again. Returns its path."""
        metadata |= {"name": name, "labels": {"app": name}}
        spec = {"nodeName": node, "containers": [{"name": "app", "image": "app"}]}
        spec["automountServiceAccountToken"] = False
        pods = path(CORE, "pods", namespace=self.name)
        self.do(self.api.create(pods, {"metadata": metadata, "spec": spec}))
        self.wait_until(lambda: self.healthy(name))
        return f"{pods}/{name}"

    def protect(self, name, selector, **rule):
        body = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget"}
        body |= {"metadata": {"name": name}, "spec": {"selector": selector, **rule}}
        self.do(
            self.api.apply(path(POLICY, "poddisruptionbudgets", name, namespace=self.name), body)
        )

    def relax(self, name):
        self.do(self.api.delete(path(POLICY, "poddisruptionbudgets", name, namespace=self.name)))

    def patch_node(self, name, patch, subresource=""):
        self.do(self.api.merge(path(CORE, "nodes", name, subresource), patch))

    def kill_machine(self, name):
        self.do(self.api.delete(path(OURS, "fakemachines", name)))

    def kubectl(self, *arguments, stdin=""):
        return self.sandbox.kubectl("-n", self.name, *arguments, stdin=stdin)

    # Waiting

    def wait_until(self, condition):
        result = self.client.wait_until(condition)
        assert result, json.dumps(self.status, indent=1)
        return result

    def is_at(self, phase):
        status = self.status
        return (status.get("observedGeneration"), status.get("phase")) == (self.generation, phase)

    def wait_for_phase(self, phase):
        self.wait_until(lambda: self.is_at(phase))

    def wait_for_blocker(self, reason, saying=""):
        def found():
            blockers = (b for pool in self.status.get("pools", []) for b in pool["blockers"])
            return [b for b in blockers if b["reason"] == reason and saying in b["message"]]

        return self.wait_until(found)[0]

    def wait_for_wait(self, saying):
        """Until a pool's waitingFor says this."""
        self.wait_until(
            lambda: any(saying in p.get("waitingFor", "") for p in self.status.get("pools", []))
        )

    def finish(self):
        """Waits for Ready, and then for the watches to show that it is true."""
        self.wait_for_phase("Ready")
        skipped = [pool["name"] for pool in self.status["pools"] if pool["phase"] == "Skipped"]
        for pool in self.manifest["spec"]["nodePools"]:
            if pool["name"] not in skipped and "onDemand" not in pool:
                self.wait_until(lambda pool=pool: self._is_at_rest(pool))

    def _is_at_rest(self, pool):
        nodes = self.nodes(pool["name"])
        as_asked = all(
            is_ready(node)
            and node["status"]["nodeInfo"]["osImage"] == pool.get("image", "fake-os")
            and not has_rollout_marks(node)
            for node in nodes
        )
        states = [each.get("status", {}).get("state") for each in self.machines(pool["name"])]
        return as_asked and states == ["Running"] * len(nodes) == ["Running"] * pool["replicas"]

    # What a user sees

    def start_watching(self):
        """The witness speaks of what comes after this."""
        self._since = self._latest_version()

    def witness(self, *others):
        """`others` are sites on the same cluster whose objects count too."""

        def is_ours(item):
            return any(site._is_ours(item) for site in (self, *others))

        with self.client.changed:
            return Witness(self.client.history, self._since, is_ours, self.client.seen_at)

    def writes(self, *kinds):
        """The changes to our objects of these kinds that the watches have shown since."""
        with self.client.changed:
            events = [each for each in self.client.history if each[0] > self._since]
        return [
            key for _, kind, key, item in events if kind in kinds and item and self._is_ours(item)
        ]

    def requests(self, *labels):
        """Counted by the API server, which also sees those that change nothing."""
        lines = self.sandbox.kubectl("get", "--raw=/metrics").stdout.splitlines()
        counts = (line for line in lines if line.startswith("apiserver_request_total"))
        return sum(int(line.split()[-1]) for line in counts if all(x in line for x in labels))

    def _latest_version(self):
        return int(self.do(self.api.get(CLOUDS, limit=1))["metadata"]["resourceVersion"])

    def _is_ours(self, item):
        return self.name in (item["metadata"].get("namespace"), label(item, names.SET_LABEL))

    def _ours(self, kind, key, value):
        items = self.client.now[kind].values()
        return [i for i in items if self._is_ours(i) and value in (None, label(i, key))]

    @property
    def resource(self):
        return self.home.now["sets"].get(f"{self.name}/{self.name}")

    @property
    def status(self):
        return (self.resource or {}).get("status", {})

    def condition(self, kind):
        return next((c for c in self.status.get("conditions", []) if c["type"] == kind), None)

    def phases(self):
        return {pool["name"]: pool["phase"] for pool in self.status.get("pools", [])}

    def nodes(self, pool=None):
        return self._ours("nodes", names.POOL_LABEL, pool)

    def node_names(self, pool=None):
        return {node["metadata"]["name"] for node in self.nodes(pool)}

    def cordoned(self):
        return {n["metadata"]["name"] for n in self.nodes() if n["spec"].get("unschedulable")}

    def machines(self, pool=None):
        return self._ours("machines", names.POOL_LABEL, pool)

    def pods(self, app=None):
        return self._ours("pods", "app", app)

    def only(self, app):
        """The name and the node of the app's one pod."""
        [pod] = self.pods(app)
        return pod["metadata"]["name"], pod["spec"]["nodeName"]

    def healthy(self, app):
        return sum(map(is_ready, self.pods(app)))


def has_rollout_marks(node):
    record = json.loads(node["metadata"].get("annotations", {}).get(names.MARKS_ANNOTATION, "{}"))
    return "cordon" in record or is_excluded(node) or names.OUTDATED_TAINT in taint_keys(node)


def one_per_node(app):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": names.HOSTNAME_LABEL}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
