"""Draws a small cluster and some pod templates, with every kind of scheduling constraint."""

import random

from tests.support.scheduling import init_container, requiring, term
from tests.support.twins import NAMESPACE, ROW, bound_volume, mounting, node, pod

NODES = "abcde"
# With keys of its own, no other node of the sandbox is one of this cluster's domains.
HOST, ZONE = f"example.com/host-{ROW}", f"example.com/zone-{ROW}"
_GPU = "example.com/gpu"
_APPS = ("web", "db", "cache")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Draw(random.Random):
    def one_of(self, *choices):
        return self.choice(choices)

    def sometimes(self, chance, **fields):
        return fields if self.random() < chance else {}

    def node(self, name):
        labels = {HOST: name, "disk": self.one_of("ssd", "ssd", "hdd")}
        labels |= self.sometimes(0.9, **{ZONE: self.choice("xyz")})
        offered = {"cpu": self.choice("346"), "pods": self.one_of("3", "110", "110", "110")}
        return node(
            name,
            labels=labels,
            taints=["team=a:NoSchedule"] if self.random() < 0.15 else [],
            cordoned=self.random() < 0.08,
            ready=self.random() > 0.05,
            allocatable=offered | self.sometimes(0.6, **{_GPU: "2"}),
        )

    def volume(self):
        return bound_volume("data", term(f"{ZONE} In {' '.join(self.sample('xyz', 2))}"))

    def template(self, app, *, with_volume):
        """Returns a function that makes one pod of the app."""
        requests = {"cpu": self.one_of("100m", "500m", "1"), "memory": self.one_of("1Gi", "2Gi")}
        requests |= self.sometimes(0.1, **{_GPU: "1"})
        affinity = requiring(term("disk NotIn hdd")) if self.random() < 0.2 else {}
        for kind, chance in (("podAffinity", 0.25), ("podAntiAffinity", 0.3)):
            terms = [self._pod_term(app) for _ in range(self.one_of(1, 1, 1, 2))]
            affinity |= self.sometimes(chance, **{kind: {_REQUIRED: terms}})
        keys = self.sample([HOST, ZONE], self.one_of(0, 0, 1, 1, 2))
        sidecar = init_container("proxy", "500m", restartPolicy="Always")
        spec = {"topologySpreadConstraints": [self._spread(app, key) for key in keys]}
        spec |= self.sometimes(0.3, tolerations=[{"key": "team", "operator": "Exists"}])
        spec |= self.sometimes(0.1, resources={"requests": {"cpu": "2"}})
        spec |= self.sometimes(0.5 * with_volume, volumes=mounting("data"))
        spec |= self.sometimes(0.2, ports=[self._port()])
        starters = self.sample([sidecar, init_container("setup", "1500m")], self.one_of(1, 2))
        spec |= self.sometimes(0.25, initContainers=starters)

        def make(name, **fields):
            item = pod(name, app=app, requests=requests, affinity=affinity, **spec, **fields)
            item["metadata"]["labels"]["version"] = self.choice("112")
            return item

        return make

    def templates(self, *, with_volume):
        return [self.template(app, with_volume=with_volume) for app in _APPS]

    def _port(self):
        port = {"containerPort": 80, "hostPort": self.one_of(80, 80, 81)}
        port |= self.sometimes(0.2, protocol="UDP")
        return port | self.sometimes(0.4, hostIP=self.one_of("127.0.0.1", "127.0.0.2"))

    def _selecting(self, app):
        other = self.choice(_APPS)
        selector = self.one_of(
            *[{"matchLabels": {"app": app}}] * 4,
            {"matchLabels": {"app": other}},
            term(f"app In {app} {other}"),
            term(f"app NotIn {other}"),
            {},
        )
        return {"labelSelector": selector} | self.sometimes(0.25, matchLabelKeys=["version"])

    def _pod_term(self, app):
        scope = self.one_of(
            *[{}] * 12,
            {"namespaces": ["elsewhere"]},
            {"namespaces": ["elsewhere", NAMESPACE]},
            {"namespaceSelector": {}},
            {"namespaceSelector": term(f"kubernetes.io/metadata.name In {NAMESPACE}")},
            {"namespaceSelector": term(f"kubernetes.io/metadata.name NotIn {NAMESPACE}")},
            {"namespaceSelector": term(self.one_of("team Exists", "team DoesNotExist"))},
        )
        found = {"topologyKey": self.one_of(HOST, ZONE)} | self._selecting(app) | scope
        return (
            self.sometimes(0.1 * ("matchLabelKeys" not in found), mismatchLabelKeys=["version"])
            | found
        )

    def _spread(self, app, key):
        when = self.one_of(*["DoNotSchedule"] * 5, "ScheduleAnyway")
        spread = {"topologyKey": key, "maxSkew": self.one_of(1, 1, 2), "whenUnsatisfiable": when}
        spread |= self.sometimes(0.2 * (when == "DoNotSchedule"), minDomains=self.one_of(2, 3, 6))
        spread |= self.sometimes(0.4, nodeTaintsPolicy="Honor")
        return spread | self.sometimes(0.3, nodeAffinityPolicy="Ignore") | self._selecting(app)
