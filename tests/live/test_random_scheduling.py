"""The scheduling simulation beside the real scheduler, on seeded random clusters."""

import copy
import os
from collections import Counter
from dataclasses import replace
from itertools import count

import pytest

from nodepoolset.cluster import wire, wire_optional
from nodepoolset.rollout.model.cluster import Cluster
from nodepoolset.rollout.scheduling.simulation import Scheduling
from tests.support import twins
from tests.support.random_scheduling import NODES, Draw
from tests.support.scheduling import (
    has_the_taints_of_its_state,
    is_decided,
    real_choice,
    wait_for_the_scheduler,
)

FIRST_SEED = int(os.environ.get("FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("CLUSTERS", "8")))
PODS_PER_CLUSTER = 4
_serial = count(1)


@pytest.mark.long
@pytest.mark.skipif(not SEEDS, reason="CLUSTERS is 0")
@pytest.mark.timeout(60 * len(SEEDS))
def test_random_clusters_get_the_answers_of_the_real_scheduler(client):
    twins.prepare_namespace(client)
    total = Counter()
    for seed in SEEDS:
        with twins.real_plane(client) as plane:
            for real, cautious in compare(plane, seed):
                total.update(asked=len(NODES), scheduler=len(real), simulation=len(cautious))
        print(f"after seed {seed}: {dict(total)}")
    assert 0 < total["scheduler"] < total["asked"]
    assert total["simulation"] >= 0.7 * total["scheduler"]


def compare(plane, seed):
    """Places pods one after another. The simulation learns of them only through `assume`."""
    draw = Draw(seed)
    with_volume, with_eviction = draw.random() < 0.2, draw.random() < 0.6
    templates = draw.templates(with_volume=with_volume)
    nodes = {name: with_seats(draw.node(name), name) for name in NODES}
    states = ["ready"] * 6 + ["terminating", "succeeded"]
    pods = [
        draw.choice(templates)(f"old{i}", on=draw.choice(NODES), state=draw.choice(states))
        for i in range(draw.randint(1, 7))
    ]
    queue = [draw.choice(templates)("new") for _ in range(PODS_PER_CLUSTER)]
    if with_eviction:
        source, make = draw.choice(NODES), draw.choice(templates)
        nodes[source]["spec"]["unschedulable"] = True
        pods.append(make("evicted", on=source, state="terminating"))
        queue[0] = make("new")
        queue[0]["metadata"]["labels"] = pods[-1]["metadata"]["labels"]
    cluster, evicted = build(plane, nodes.values(), draw.volume() if with_volume else [], pods)

    if with_eviction:  # The operator asks before it evicts, and even before it cordons.
        cluster.put(evicted := replace(evicted, ends_by=None))
    cautious, lenient = Scheduling(cluster), Scheduling(cluster, cautious=False)
    for index, item in enumerate(queue):
        is_replacement = with_eviction and index == 0
        stored, real = ask_the_scheduler(plane, item)
        pod = evicted if is_replacement else wire.pod_of(stored)
        if not is_replacement:
            cluster.put(pod)  # With no node, it changes no count that the simulation holds.
        accepted = accepting(cautious, cluster, pod)
        assert accepted <= real, (seed, index, pod)
        if is_replacement:
            early = before_the_cordon(cluster, pod.node)
            assert accepting(Scheduling(early), early, pod) - {source} <= real, (seed, pod)
        elif not any(t.needs_namespace_labels for p in cluster.pods.values() for t in terms_of(p)):
            assert accepting(lenient, cluster, pod) == real, (seed, index, pod)
        yield real, accepted
        if real:
            others = set(NODES) - {draw.choice(sorted(real))}
            (created,) = plane.create(probe_of(item, avoiding=others))
            node = cluster.nodes[plane.wait_for(created, is_decided)["spec"]["nodeName"]]
            cautious.assume(pod, node)
            lenient.assume(pod, node)
        elif is_replacement:
            cluster.put(replace(pod, ends_by=1.0))
            cautious, lenient = Scheduling(cluster), Scheduling(cluster, cautious=False)


def build(plane, nodes, storage, pods):
    """Returns what the operator would read, and the last pod."""
    cluster = Cluster()
    for created in plane.create(*nodes):
        cluster.put(wire.node_of(plane.wait_for(created, has_the_taints_of_its_state)))
    if storage:
        claim, volume = plane.create(*storage)
        cluster.put(wire_optional.claim_of(claim))
        cluster.put(wire_optional.volume_of(volume | {"status": {"phase": "Bound"}}))
    created = plane.create(*pods)
    wait_for_the_scheduler(plane, with_volume=bool(storage))
    for each in created:
        cluster.put(last := wire.pod_of(plane.wait_for(each, bool)))
    return cluster, last


def before_the_cordon(cluster, name):
    early, node = Cluster(cluster.objects()), cluster.nodes[name]
    taints = frozenset(each for each in node.taints if not each.key.endswith("/unschedulable"))
    early.put(replace(node, unschedulable=False, taints=taints))
    return early


def terms_of(pod):
    return pod.constraints.affinity + pod.constraints.anti_affinity


def accepting(scheduling, cluster, pod):
    nodes = cluster.nodes.values()
    return {twins.short_name(node.name) for node in nodes if not scheduling.why_not(pod, node)}


def ask_the_scheduler(plane, item):
    """Returns the pod as the API server stores it, and every node that accepts it."""
    (stored,) = plane.create(probe_of(item, avoiding=()))
    found, accepted = plane.wait_for(stored, is_decided)["spec"].get("nodeName"), set()
    plane.delete(stored)
    while found:
        accepted.add(twins.short_name(found))
        found = real_choice(plane, probe_of(item, avoiding=accepted))
    return stored, accepted


def seat_off(name):
    """Every other node has this resource. Unlike a nodeSelector, it changes no spread."""
    return f"example.com/seat-off-{name}"


def with_seats(node, name):
    node["status"]["allocatable"] |= {seat_off(other): "100" for other in NODES if other != name}
    return node


def probe_of(item, *, avoiding):
    probe = copy.deepcopy(item)
    probe["metadata"]["name"] += f"-{next(_serial)}"
    for amounts in probe["spec"]["containers"][0]["resources"].values():
        amounts.update({seat_off(name): "1" for name in avoiding})
    return probe
