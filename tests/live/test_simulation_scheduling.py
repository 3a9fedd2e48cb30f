"""The simulated scheduler and the real one must accept each row's pod on the same nodes."""

import pytest

from nodepoolset.api.names import UNSCHEDULABLE_TAINT
from tests.support.scheduling import (
    DISKS,
    EVERY_TAINT,
    NOT_READY_TAINT,
    Row,
    init_container,
    name_term,
    planes,
    real_answer,
    requiring,
    simulated_answer,
    term,
    with_cpus,
)
from tests.support.scheduling_rows import OTHER_PODS, PREFERENCES, SPREADS, VOLUMES
from tests.support.twins import (
    each_row,
    node,
    pod,
)

GPU = "example.com/gpu"
RANKS = [*(node(f"rank{r}", labels={"rank": r}) for r in ("9", "10", "11", "x")), node("plain")]

LABELS = {
    "a nodeSelector needs the label with that value": Row(
        pod(nodeSelector={"disk": "ssd"}), DISKS, accepted_by={"ssd"}
    ),
    "In needs one of the values": Row(
        pod(affinity=requiring(term("disk In ssd nvme"))), DISKS, accepted_by={"ssd"}
    ),
    "NotIn also accepts a node without the label": Row(
        pod(affinity=requiring(term("disk NotIn ssd"))), DISKS, accepted_by={"hdd", "plain"}
    ),
    "Exists accepts any value": Row(
        pod(affinity=requiring(term("disk Exists"))), DISKS, accepted_by={"ssd", "hdd"}
    ),
    "DoesNotExist accepts no value": Row(
        pod(affinity=requiring(term("disk DoesNotExist"))), DISKS, accepted_by={"plain"}
    ),
    "every expression of a term must hold": Row(
        pod(affinity=requiring(term("disk Exists", "disk NotIn ssd"))), DISKS, accepted_by={"hdd"}
    ),
    "one of several terms is enough": Row(
        pod(affinity=requiring(term("disk In ssd"), term("disk DoesNotExist"))),
        DISKS,
        accepted_by={"ssd", "plain"},
    ),
    "an empty term matches no node": Row(
        pod(affinity=requiring({}, term("disk In ssd"))), DISKS, accepted_by={"ssd"}
    ),
    "a nodeSelector holds beside every term": Row(
        pod(
            nodeSelector={"disk": "hdd"},
            affinity=requiring(term("disk DoesNotExist"), term("disk Exists")),
        ),
        DISKS,
        accepted_by={"hdd"},
    ),
    "matchFields In names a node": Row(
        pod(affinity=requiring(name_term("In", "hdd"))), DISKS, accepted_by={"hdd"}
    ),
    "matchFields NotIn holds beside the expressions of its term": Row(
        pod(affinity=requiring(name_term("NotIn", "hdd") | term("disk Exists"))),
        DISKS,
        accepted_by={"ssd"},
    ),
    "Gt needs a greater number": Row(
        pod(affinity=requiring(term("rank Gt 10"))), RANKS, accepted_by={"rank11"}
    ),
    "Lt needs a smaller number": Row(
        pod(affinity=requiring(term("rank Lt 10"))), RANKS, accepted_by={"rank9"}
    ),
}

EFFECTS = [
    node("noschedule", taints=["team=a:NoSchedule"]),
    node("noexecute", taints=["team=a:NoExecute"]),
    node("prefer", taints=["team=a:PreferNoSchedule"]),
]
TEAMS = [
    node("a", taints=["team=a:NoSchedule"]),
    node("b", taints=["team=b:NoSchedule"]),
    node("both", taints=["team=a:NoSchedule", "spot:NoSchedule"]),
]

TAINTS = {
    "only PreferNoSchedule needs no toleration": Row(pod(), EFFECTS, accepted_by={"prefer"}),
    "a toleration of NoSchedule does not cover NoExecute": Row(
        pod(tolerations=[{"key": "team", "value": "a", "effect": "NoSchedule"}]),
        EFFECTS,
        accepted_by={"noschedule", "prefer"},
    ),
    "a toleration of NoExecute does not cover NoSchedule": Row(
        pod(tolerations=[{"key": "team", "value": "a", "effect": "NoExecute"}]),
        EFFECTS,
        accepted_by={"noexecute", "prefer"},
    ),
    "a toleration without an effect covers each effect": Row(
        pod(tolerations=[{"key": "team", "value": "a"}]),
        EFFECTS,
        accepted_by={"noschedule", "noexecute", "prefer"},
    ),
    "an empty key with an effect tolerates only that effect": Row(
        pod(tolerations=[{"operator": "Exists", "effect": "NoSchedule"}]),
        EFFECTS,
        accepted_by={"noschedule", "prefer"},
    ),
    "Equal tolerates one value": Row(
        pod(tolerations=[{"key": "team", "operator": "Equal", "value": "a"}]),
        TEAMS,
        accepted_by={"a"},
    ),
    "Exists tolerates every value of one key": Row(
        pod(tolerations=[{"key": "team", "operator": "Exists"}]), TEAMS, accepted_by={"a", "b"}
    ),
    "each of two taints needs its toleration": Row(
        pod(tolerations=[{"key": "team", "value": "a"}, {"key": "spot"}]),
        TEAMS,
        accepted_by={"a", "both"},
    ),
    "an empty key tolerates every key": Row(
        pod(tolerations=EVERY_TAINT), TEAMS, accepted_by={"a", "b", "both"}
    ),
}

STATES = [node("ready"), node("cordoned", cordoned=True), node("notready", ready=False)]

NODE_STATES = {
    "a cordoned node and a NotReady node refuse a pod": Row(pod(), STATES, accepted_by={"ready"}),
    "a pod can tolerate a cordon": Row(
        pod(tolerations=[{"key": UNSCHEDULABLE_TAINT, "operator": "Exists"}]),
        STATES,
        accepted_by={"ready", "cordoned"},
    ),
    "a pod can tolerate a NotReady node": Row(
        pod(tolerations=[{"key": NOT_READY_TAINT, "operator": "Exists"}]),
        STATES,
        accepted_by={"ready", "notready"},
    ),
    "a pod that tolerates every taint goes on a node in any state": Row(
        pod(tolerations=EVERY_TAINT), STATES, accepted_by={"ready", "cordoned", "notready"}
    ),
}

RESOURCES = {
    "the CPU may fit exactly": Row(
        pod(requests={"cpu": "300m"}),
        [
            *(node(name, allocatable={"cpu": "1"}) for name in ("exact", "short")),
            pod("one", app="db", on="exact", requests={"cpu": "700m"}),
            pod("two", app="db", on="short", requests={"cpu": "701m"}),
        ],
        accepted_by={"exact"},
    ),
    "8G of memory is less than 8Gi": Row(
        pod(requests={"memory": "8Gi"}),
        [node("gi", allocatable={"memory": "8Gi"}), node("g", allocatable={"memory": "8G"})],
        accepted_by={"gi"},
    ),
    "an extended resource must be offered and free": Row(
        pod(requests={GPU: "1"}),
        [
            *(node(name, allocatable={GPU: "1"}) for name in ("free", "taken")),
            node("plain"),
            pod("one", app="db", on="taken", requests={GPU: "1"}),
        ],
        accepted_by={"free"},
    ),
    "a terminating pod and a Pending pod hold their requests": Row(
        pod(requests={"cpu": "2"}),
        [
            *map(node, "abc"),
            pod("one", app="db", on="a", state="terminating", requests={"cpu": "3"}),
            pod("two", app="db", on="b", state="pulling", requests={"cpu": "3"}),
        ],
        accepted_by={"c"},
    ),
    "a finished pod holds nothing": Row(
        pod(requests={"cpu": "2", "memory": "8Gi"}),
        [
            *map(node, "ab"),
            pod("one", app="db", on="a", state="succeeded", requests={"cpu": "3"}),
            pod("two", app="db", on="b", state="failed", requests={"memory": "1Gi"}),
        ],
        accepted_by={"a", "b"},
    ),
    "a pod that requests no CPU fits a node whose CPU is overcommitted": Row(
        pod(requests={"memory": "1Gi"}),
        [node("a"), pod("one", app="db", on="a", requests={"cpu": "5"})],
        accepted_by={"a"},
    ),
    "a node takes only so many pods, not counting finished ones": Row(
        pod(),
        [
            *(node(name, allocatable={"pods": "1"}) for name in ("full", "free")),
            pod("one", app="db", on="full"),
            pod("two", app="db", on="free", state="succeeded"),
        ],
        accepted_by={"free"},
    ),
    "an init container counts instead of the containers if it is larger": Row(
        pod(requests={"cpu": "1"}, initContainers=[init_container("setup", "2")]),
        with_cpus(1, 2),
        accepted_by={"cpus2"},
    ),
    "a sidecar adds to the containers": Row(
        pod(
            requests={"cpu": "1"},
            initContainers=[init_container("proxy", "1", restartPolicy="Always")],
        ),
        with_cpus(1, 2),
        accepted_by={"cpus2"},
    ),
    "a sidecar adds only to the init containers after it": Row(
        pod(
            initContainers=[
                init_container("before", "3"),
                init_container("proxy", "2", restartPolicy="Always"),
                init_container("after", "2"),
            ]
        ),
        with_cpus(3, 4),
        accepted_by={"cpus4"},
    ),
}

ROWS = LABELS | TAINTS | NODE_STATES | RESOURCES | OTHER_PODS | SPREADS | VOLUMES | PREFERENCES


@pytest.fixture(scope="module")
def plane_for(client):
    with planes(client) as build:
        yield build


@each_row(ROWS)
def test_kubernetes(plane_for, row):
    assert real_answer(plane_for(row), row) == row.expected


@each_row(ROWS, simulated=True)
def test_the_simulation(row):
    assert simulated_answer(row) == row.expected
