"""What the comparison with the real scheduler cannot ask: doubt, DaemonSets and taking back."""

from dataclasses import replace

import pytest

from nodepoolset.api.names import HOSTNAME_LABEL, INSTANCE_TYPE_LABEL
from nodepoolset.cluster.wire_scheduling import constraints_of, requests_of
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.model.selectors import selector_of
from nodepoolset.rollout.model.volumes import Claim, Volume
from nodepoolset.rollout.model.workload import DaemonSet, Node, Pod, PodKind
from nodepoolset.rollout.scheduling.simulation import Scheduling

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
WEB = {"topologyKey": HOSTNAME_LABEL, "labelSelector": {"matchLabels": {"app": "web"}}}
APART = {"affinity": {"podAntiAffinity": {REQUIRED: [WEB]}}}
EVENLY = {"topologySpreadConstraints": [WEB | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]}
PORT = {"containers": [{"ports": [{"containerPort": 80, "hostPort": 80}]}]}


def node(name, **fields):
    labels = {HOSTNAME_LABEL: name, INSTANCE_TYPE_LABEL: "small"}
    offered = {"cpu": 4, "pods": 110}
    return Node(
        name=name, uid=name, labels=labels, conditions={"Ready": 0}, allocatable=offered, **fields
    )


def pod(name, spec=None, *, cpu=1, **fields):
    constraints = constraints_of({"namespace": "default"}, spec or {})
    fields = {
        "labels": {"app": "web"},
        "requests": {"cpu": cpu},
        "constraints": constraints,
    } | fields
    return Pod(namespace="default", name=name, uid=name, **fields)


def stored(name, **fields):
    return [
        Claim(namespace="default", name=name),
        Volume(name=name, claim=f"default/{name}", **fields),
    ]


A, B = node("a"), node("b")
WITH_DATA = pod("new", node="b", claims=("default/data",))
BY_TEAM = WEB | {"namespaceSelector": {"matchLabels": {"team": "a"}}}
FOUR_DISKS = pod("disks", node="a", claims=tuple("wxyz"))
DOUBTS = {
    "another scheduler": [pod("new", {"schedulerName": "volcano"})],
    "a resource claim": [pod("new", {"resourceClaims": [{"name": "gpu"}]})],
    "a scheduling gate": [pod("new", {"schedulingGates": [{"name": "quota"}]})],
    "an ephemeral volume": [pod("new", {"volumes": [{"name": "tmp", "ephemeral": {}}]})],
    "a namespace's labels": [pod("new", {"affinity": {"podAffinity": {REQUIRED: [BY_TEAM]}}})],
    "a namespace's labels, in a neighbour's rule": [
        pod("new"),
        pod("old", {"affinity": {"podAntiAffinity": {REQUIRED: [BY_TEAM]}}}, node="a"),
    ],
    "a claim that is not bound": [WITH_DATA, Claim(namespace="default", name="data")],
    "ReadWriteOncePod": [WITH_DATA, *stored("data", for_one_pod=True)],
    "a volume of another region": [WITH_DATA, *stored("data", regions=selector_of({"r": "far"}))],
    "a fifth disk": [WITH_DATA, *stored("data"), FOUR_DISKS],
}


@pytest.mark.parametrize("items", DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_is_a_no_only_when_cautious(items):
    cluster = Cluster([A, B, *items])
    assert Scheduling(cluster).why_not(items[0], A)
    assert Scheduling(cluster, cautious=False).why_not(items[0], A) is None


CERTAIN = {
    "a bound claim": [WITH_DATA, *stored("data")],
    "ReadWriteOncePod in a StatefulSet": [
        replace(WITH_DATA, workload="default/StatefulSet/db"),
        *stored("data", for_one_pod=True),
    ],
    "a fifth disk, when a node of that type has five": [
        *DOUBTS["a fifth disk"],
        node("c", volumes=tuple("12345")),
    ],
}


@pytest.mark.parametrize("items", CERTAIN.values(), ids=CERTAIN)
def test_an_ordinary_volume_follows_its_pod(items):
    assert Scheduling(Cluster([A, B, *items])).why_not(items[0], A) is None


def test_a_daemon_set_takes_its_room_once_whether_or_not_its_pod_is_there():
    agent = pod("agent", cpu=2, kind=PodKind.DAEMON, workload="default/DaemonSet/agent")
    cluster = Cluster([A, DaemonSet(namespace="default", name="agent", requests={"cpu": 2})])

    def fitting(scheduling):
        return [cpu for cpu in (2, 3) if not scheduling.why_not(pod("new", cpu=cpu), A)]

    scheduling = Scheduling(cluster)
    assert fitting(scheduling) == [2]
    scheduling.assume(agent, A)
    assert fitting(scheduling) == [2]
    cluster.put(replace(agent, node="a"))
    assert fitting(Scheduling(cluster)) == [2]
    cluster.drop(agent)
    cluster.drop(cluster.daemon_sets["default/agent"])
    assert fitting(Scheduling(cluster)) == [2, 3]


@pytest.mark.parametrize("spec", [APART, EVENLY, PORT], ids=["anti-affinity", "spread", "port"])
@pytest.mark.parametrize("keep", [True, False])
def test_an_attempt_counts_only_if_it_is_kept(spec, keep):
    one, two = pod("one", spec, node="b"), pod("two", spec)
    scheduling = Scheduling(Cluster([A, B, one, two]))
    with scheduling.tentatively() as attempt:
        scheduling.assume(one, A)
        assert scheduling.why_not(two, A)
        if keep:
            attempt.keep()
    assert bool(scheduling.why_not(two, A)) == keep


def test_the_old_pod_keeps_its_replacement_away_only_when_cautious():
    old = pod("old", APART, node="a")
    assert Scheduling(Cluster([A, old])).why_not(old, A)
    assert Scheduling(Cluster([A, old]), cautious=False).why_not(old, A) is None


def asking(cpu, kind="requests"):
    return {"name": "app", "resources": {kind: {"cpu": cpu}}}


@pytest.mark.parametrize(
    ("spec", "status", "cpu"),
    [
        ({"initContainers": [asking("3")], "overhead": {"cpu": "1"}}, {}, 4),
        ({"resources": {"requests": {"cpu": "3"}}, "overhead": {"cpu": "1"}}, {}, 4),
        ({"containers": [asking("2", "limits")]}, {}, 2),
        ({}, {"containerStatuses": [asking("2")]}, 2),
    ],
    ids=["overhead and init", "overhead and pod level", "only a limit", "being resized"],
)
def test_requests_add_up_as_in_the_scheduler(spec, status, cpu):
    assert requests_of({"containers": [asking("1")]} | spec, status) == {"cpu": cpu}
