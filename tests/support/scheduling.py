"""Asks the real scheduler and the simulated one where a pod may run."""

import copy
from contextlib import ExitStack, contextmanager
from dataclasses import KW_ONLY, dataclass
from itertools import count

from nodepoolset.api.names import UNSCHEDULABLE_TAINT, ZONE_LABEL
from nodepoolset.cluster import wire
from tests.support import twins
from tests.support.twins import (
    ROW_LABEL,
    bound_volume,
    full_name,
    mounting,
    node,
    pod,
    resources_of,
    short_name,
)

NOT_READY_TAINT = "node.kubernetes.io/not-ready"
EVERY_TAINT = [{"operator": "Exists"}]
_serial = count(1)


@dataclass
class Row:
    pod: dict
    cluster: list
    """The nodes, and then whatever else exists before the pod does."""
    _: KW_ONLY
    accepted_by: set | None = None
    """The nodes that accept the pod. Each is asked as if the pod were not on any other."""
    lands_on: str | None = None
    """For a row about a preference, the node that the scheduler chooses."""
    not_modelled: str = ""

    @property
    def expected(self):
        return {self.lands_on} if self.lands_on else self.accepted_by

    @property
    def nodes(self):
        return [short_name(i["metadata"]["name"]) for i in self.cluster if i["kind"] == "Node"]


def requiring(*terms):
    required = {"nodeSelectorTerms": list(terms)}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def term(*expressions):
    """An expression is written as its key, operator and values, such as "disk In ssd hdd"."""
    split = (each.split() for each in expressions)
    return {"matchExpressions": [{"key": k, "operator": o, "values": v} for k, o, *v in split]}


def name_term(operator, name):
    field = {"key": "metadata.name", "operator": operator, "values": [full_name(name)]}
    return {"matchFields": [field]}


def apart_by(key, app="web"):
    rule = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [rule]}}


def spread_by(key, skew=1, **fields):
    rule = {"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": "DoNotSchedule"}
    return [rule | {"labelSelector": {"matchLabels": {"app": "web"}}, **fields}]


def host_port(number):
    return [{"containerPort": number, "hostPort": number}]


def init_container(name, cpu, **fields):
    return {"name": name, "image": "app", "resources": resources_of({"cpu": cpu}), **fields}


def zonal(name, zone):
    return node(name, labels={ZONE_LABEL: zone})


def with_cpus(*sizes):
    """The nodes are named cpus1, cpus2 and so on."""
    return [node(f"cpus{size}", allocatable={"cpu": str(size)}) for size in sizes]


DISKS = [node("ssd", labels={"disk": "ssd"}), node("hdd", labels={"disk": "hdd"}), node("plain")]


@contextmanager
def planes(client):
    """Builds a row's cluster in the sandbox. Consecutive rows with the same cluster share it."""
    twins.prepare_namespace(client)
    cluster = plane = None

    def build(row):
        nonlocal cluster, plane
        if row.cluster != cluster:
            cluster = None
            stack.close()
            plane = stack.enter_context(twins.real_plane(client))
            for created in plane.create(*cluster_of(row)):
                if created["kind"] == "Node":
                    plane.wait_for(created, has_the_taints_of_its_state)
            wait_for_the_scheduler(plane, with_volume="volumes" in row.pod["spec"])
            cluster = row.cluster
        return plane

    with ExitStack() as stack:
        yield build


def real_answer(plane, row):
    return {real_choice(plane, probe) for probe in probes_of(row)} - {None}


def simulated_answer(row):
    return {simulated_choice(row, probe) for probe in probes_of(row)} - {None}


def seat_on(name):
    """An extended resource that only this node has.

    A pod that requests it can go on no other node. A nodeSelector would do that too, but it would
    also take the other nodes out of a topology spread.
    """
    return f"example.com/seat-on-{name}"


def cluster_of(row):
    items = copy.deepcopy(row.cluster)
    for item in items:
        if item["kind"] == "Node":
            seat = {seat_on(short_name(item["metadata"]["name"])): "1"}
            item["status"]["capacity"] |= seat
            item["status"]["allocatable"] |= seat
    return items


def probes_of(row):
    """The row's pod as it is for a preference. Otherwise, one copy of it for each node."""
    for seats in [{}] if row.lands_on else [{seat_on(name): "1"} for name in row.nodes]:
        probe = copy.deepcopy(row.pod)
        probe["metadata"]["name"] += f"-{next(_serial)}"
        for amounts in probe["spec"]["containers"][0]["resources"].values():
            amounts.update(seats)
        yield probe


def has_the_taints_of_its_state(item):
    """Every new Node is tainted as not ready, until the node controller has looked at it."""
    parsed = wire.node_of(item)
    keys = {taint.key for taint in parsed.taints if taint.effect == "NoSchedule"}
    has = (NOT_READY_TAINT in keys, UNSCHEDULABLE_TAINT in keys)
    return has == (not parsed.ready, parsed.unschedulable)


def wait_for_the_scheduler(plane, *, with_volume):
    """Its watches are ordered: once it puts a new pod on a new node, it has seen the row."""
    # With another row label, the node is neither a choice nor a domain for the row's own pod.
    apart = dict.fromkeys(ROW_LABEL, full_name("marker"))
    marker = pod("marker", app="marker", nodeSelector=apart, tolerations=EVERY_TAINT)
    if with_volume:
        plane.create(*bound_volume("marker"))
        marker["spec"]["volumes"] = mounting("marker")
    _, created = plane.create(node("marker", labels=apart), marker)
    plane.wait_for(created, lambda item: item["spec"].get("nodeName"))


def real_choice(plane, probe):
    (created,) = plane.create(probe)
    decided = wire.pod_of(plane.wait_for(created, is_decided))
    plane.delete(created)
    return decided.node and short_name(decided.node)


def is_decided(item):
    reason = wire.conditions_of(item).get("PodScheduled", {}).get("reason")
    return item["spec"].get("nodeName") or reason == "Unschedulable"


def simulated_choice(row, probe):
    plane = twins.simulated_plane(*cluster_of(row), probe)
    decided = plane.cluster.pods[probe["metadata"]["name"]]
    assert decided.node or decided.unschedulable
    return decided.node and short_name(decided.node)
