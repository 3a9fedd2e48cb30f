"""Scheduling decisions that depend on other pods or on volumes, each with its answer."""

from nodepoolset.api.names import HOSTNAME_LABEL, ZONE_LABEL
from tests.support.scheduling import (
    DISKS,
    Row,
    apart_by,
    host_port,
    requiring,
    spread_by,
    term,
    zonal,
)
from tests.support.twins import (
    bound_volume,
    full_name,
    mounting,
    node,
    pod,
)

ONE_PER_NODE = {"affinity": apart_by(HOSTNAME_LABEL)}
ONE_PER_ZONE = {"affinity": apart_by(ZONE_LABEL)}

OTHER_PODS = {
    "anti-affinity by hostname avoids the nodes of the same app": Row(
        pod(**ONE_PER_NODE),
        [*map(node, "ab"), pod("one", on="a", **ONE_PER_NODE), pod("two", app="db", on="b")],
        accepted_by={"b"},
    ),
    "anti-affinity counts a terminating pod, but not a finished one": Row(
        pod(**ONE_PER_NODE),
        [
            *map(node, "ab"),
            pod("one", on="a", state="terminating", **ONE_PER_NODE),
            pod("two", on="b", state="succeeded", **ONE_PER_NODE),
        ],
        accepted_by={"b"},
    ),
    "anti-affinity by zone avoids every node of the zone": Row(
        pod(**ONE_PER_ZONE),
        [zonal("a", "x"), zonal("b", "x"), zonal("c", "y"), pod("one", on="a", **ONE_PER_ZONE)],
        accepted_by={"c"},
    ),
    "anti-affinity by zone does not apply to nodes without a zone": Row(
        pod(**ONE_PER_ZONE),
        [*map(node, "ab"), pod("one", on="a", **ONE_PER_ZONE)],
        accepted_by={"a", "b"},
    ),
    "anti-affinity to another app avoids the nodes of that app": Row(
        pod(affinity=apart_by(HOSTNAME_LABEL, app="db")),
        [*map(node, "ab"), pod("one", app="db", on="a"), pod("two", on="b")],
        accepted_by={"b"},
    ),
    "a host port is taken by a pod of the same app, and another port is not": Row(
        pod(ports=host_port(80)),
        [
            *map(node, "ab"),
            pod("one", on="a", ports=host_port(80)),
            pod("two", app="db", on="b", ports=host_port(81)),
        ],
        accepted_by={"b"},
    ),
    "a host port is held by a terminating pod, but not by a finished one": Row(
        pod(ports=host_port(80)),
        [
            *map(node, "ab"),
            pod("one", on="a", state="terminating", ports=host_port(80)),
            pod("two", on="b", state="succeeded", ports=host_port(80)),
        ],
        accepted_by={"b"},
    ),
    "a host port is taken by a pod of another app": Row(
        pod(ports=host_port(80)),
        [*map(node, "ab"), pod("one", app="db", on="a", ports=host_port(80))],
        accepted_by={"b"},
    ),
}

EVENLY = {"topologySpreadConstraints": spread_by(HOSTNAME_LABEL)}

SPREADS = {
    "a spread with maxSkew 1 fills the emptiest node": Row(
        pod(**EVENLY), [*map(node, "ab"), pod("one", on="a")], accepted_by={"b"}
    ),
    "a spread with maxSkew 2 allows one pod more": Row(
        pod(topologySpreadConstraints=spread_by(HOSTNAME_LABEL, skew=2)),
        [*map(node, "abc"), pod("one", on="a"), pod("two", on="a"), pod("three", on="b")],
        accepted_by={"b", "c"},
    ),
    "a spread does not count a terminating pod": Row(
        pod(**EVENLY),
        [*map(node, "ab"), pod("one", on="a", state="terminating")],
        accepted_by={"a", "b"},
    ),
    "an empty cordoned node is still a domain, and blocks the others": Row(
        pod(**EVENLY), [node("a"), node("b", cordoned=True), pod("one", on="a")], accepted_by=set()
    ),
    "a node that the pod does not select is no domain": Row(
        pod(nodeSelector={"disk": "ssd"}, **EVENLY),
        [*DISKS, pod("one", on="ssd")],
        accepted_by={"ssd"},
    ),
    "with nodeTaintsPolicy Honor a cordoned node is no domain": Row(
        pod(topologySpreadConstraints=spread_by(HOSTNAME_LABEL, nodeTaintsPolicy="Honor")),
        [node("a"), node("b", cordoned=True), pod("one", on="a")],
        accepted_by={"a"},
    ),
    "a spread by zone fills the emptiest zone": Row(
        pod(topologySpreadConstraints=spread_by(ZONE_LABEL)),
        [zonal("a", "x"), zonal("b", "x"), zonal("c", "y"), pod("one", on="a")],
        accepted_by={"c"},
    ),
}

TAINTED_AND_BUSY = [
    node("tainted", taints=["outdated:PreferNoSchedule"]),
    node("busy"),
    pod("one", app="db", on="busy", requests={"cpu": "3", "memory": "6Gi"}),
]

PREFERENCES = {
    "a busy node is preferred to an empty one with a PreferNoSchedule taint": Row(
        pod(requests={"cpu": "1"}), TAINTED_AND_BUSY, lands_on="busy"
    ),
    "a PreferNoSchedule taint gives way when no other node has room": Row(
        pod(requests={"cpu": "2"}), TAINTED_AND_BUSY, lands_on="tainted"
    ),
    "a tolerated PreferNoSchedule taint does not count": Row(
        pod(requests={"cpu": "1"}, tolerations=[{"key": "outdated", "operator": "Exists"}]),
        TAINTED_AND_BUSY,
        lands_on="tainted",
    ),
}

ZONES = [zonal("a", "x"), zonal("b", "y"), zonal("c", "z")]
WITH_DATA = pod(volumes=mounting("data"))


def in_zones(*zones):
    return term(f"{ZONE_LABEL} In {' '.join(zones)}")


VOLUMES = {
    "a volume without node affinity can be used anywhere": Row(
        WITH_DATA, [*ZONES, *bound_volume("data")], accepted_by={"a", "b", "c"}
    ),
    "a volume with hostname affinity ties its pod to that node": Row(
        WITH_DATA,
        [*ZONES, *bound_volume("data", term(f"{HOSTNAME_LABEL} In {full_name('b')}"))],
        accepted_by={"b"},
    ),
    "one term of a volume's affinity is enough": Row(
        WITH_DATA,
        [*ZONES, node("plain"), *bound_volume("data", in_zones("x"), in_zones("z"))],
        accepted_by={"a", "c"},
    ),
    "the affinity of each volume must hold": Row(
        pod(volumes=mounting("data", "logs")),
        [
            *ZONES,
            *bound_volume("data", in_zones("x", "y")),
            *bound_volume("logs", in_zones("y", "z")),
        ],
        accepted_by={"b"},
    ),
    "a volume's affinity holds beside that of its pod": Row(
        pod(volumes=mounting("data"), affinity=requiring(in_zones("x"), in_zones("y"))),
        [*ZONES, *bound_volume("data", in_zones("y", "z"))],
        accepted_by={"b"},
    ),
    "a volume's zone label lists its zones": Row(
        WITH_DATA,
        [*ZONES, *bound_volume("data", labels={ZONE_LABEL: "x__z"})],
        accepted_by={"a", "c"},
    ),
    "a volume's beta zone label matches the current label of a node": Row(
        WITH_DATA,
        [*ZONES, *bound_volume("data", labels={"failure-domain.beta.kubernetes.io/zone": "y"})],
        accepted_by={"b"},
    ),
    "a volume's zone label holds beside its affinity": Row(
        WITH_DATA,
        [*ZONES, *bound_volume("data", in_zones("x", "y"), labels={ZONE_LABEL: "y__z"})],
        accepted_by={"b"},
    ),
}
