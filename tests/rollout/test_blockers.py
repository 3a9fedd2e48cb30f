"""Why a drain is blocked, in the words that users read, and that it goes on once mended."""

import re
from pathlib import Path

import pytest

from nodepoolset.api import names
from nodepoolset.api.status import Reason
from nodepoolset.rollout.model.workload import Placement, PodKind, Toleration, selector_of
from nodepoolset.simulation.apps import NEVER, App
from tests.support.manifests import pool, pool_set

ANYWHERE = Placement(tolerations=(Toleration(operator="Exists"),))


def roll_until_stuck(world, **change):
    world.update(**(change or {"image": "v2"}))
    world.run_until(lambda: world.status.phase == "Stuck")


def test_a_budget_that_can_never_allow_goes_last_and_is_named(world):
    world.create(pool_set(pool("a", 3)))
    node = min(world.nodes(), key=lambda node: node.name)
    [pod] = world.plane.pods_of(world.deploy("solo", on=[node], budget={"min_available": 1}))
    world.deploy("web", 6)
    roll_until_stuck(world)
    assert world.images("a") == {"v2": 3, "v1": 1}
    blocker = world.blocker("a", "PodDisruptionBudget")
    assert (blocker.node, blocker.pod, blocker.pdb) == (node.name, pod.key, "default/solo")
    assert "can never allow an eviction: it requires 1 healthy pods of 1." in blocker.message
    assert "the operator asks every 5 s. Otherwise add a replica" in blocker.message

    world.plane.apps[0].replicas = 2
    world.plane.react()
    world.finish()


def test_a_pod_under_two_budgets_names_both(world):
    world.create(pool_set(pool("a", 1)))
    world.deploy("web", 2, budget={"max_unavailable": 1})
    world.protect("all", (), max_unavailable=1)
    roll_until_stuck(world)
    assert "default/all, default/web" in world.blocker("a", "MultipleBudgets").message
    world.relax("all")
    world.finish()


def test_crashing_replicas_are_named_and_go_at_once_under_always_allow(world):
    world.create(pool_set(pool("a", 1)))
    web = world.deploy("web", 2, failure="CrashLoopBackOff", budget={"max_unavailable": 1})
    roll_until_stuck(world)
    message = world.blocker("a", "PodDisruptionBudget").message
    assert all(pod.key in message for pod in world.plane.pods_of(web))
    assert "CrashLoopBackOff" in message
    assert "unhealthyPodEvictionPolicy: AlwaysAllow" in message

    world.plane.rules[0].always_allows_unhealthy = True
    world.plane.react()
    world.run(seconds=1)
    assert len(world.referee.evictions) == 2
    world.finish()


def test_a_denied_eviction_is_quoted_and_tried_again(world):
    world.create(pool_set(pool("a", 1)))
    world.deploy("web")
    world.plane.admit_eviction = lambda pod: "not during\n\x1b[31mthe sale"
    roll_until_stuck(world)
    assert "not during [31mthe sale" in world.blocker("a", "EvictionDenied").message
    world.plane.admit_eviction = lambda pod: None
    world.finish(minutes=2)


def test_a_pod_that_never_ends_holds_its_machine_until_the_provider_says_it_is_gone(world):
    world.create(pool_set(pool("a", 1)))
    [node] = world.nodes()
    world.deploy("web", stop_time=NEVER, grace_period=60)
    world.update(image="v2")
    world.run_until(lambda: world.referee.evictions)
    world.run(seconds=55)
    assert world.pool("a").blockers == []
    world.run(minutes=20)
    assert "finalizers" in world.blocker("a", "PodTerminating").message

    world.set_ready(node.name, False)
    world.run(minutes=20)
    assert "delete it at the provider" in world.blocker("a", "PodTerminating").message
    assert world.referee.removed == []
    world.kill_machine(node.name)
    world.finish(minutes=1)


def pinned_to_the_old_node(world, replicas, **fields):
    """It tolerates every taint, and only the old node has room for it. It may be evicted anyway."""
    world.create(pool_set(pool("a", 1)))
    fields["evict"] = True
    app = world.deploy("agent", replicas, cpu=1, placement=ANYWHERE, stop_time=0, **fields)
    world.cloud.cpus = 0.5
    return app


def test_a_pod_that_comes_back_is_evicted_once_and_goes_with_the_machine(world):
    pinned_to_the_old_node(world, 2)
    world.update(image="v2")
    world.finish()
    assert len(world.referee.evictions) == 2


def test_pods_that_come_back_hold_the_machine_if_its_removal_would_break_their_budget(world):
    app = pinned_to_the_old_node(world, 2, budget={"max_unavailable": 1})
    roll_until_stuck(world)
    assert world.blocker("a", "PodReturns").pdb == "default/agent"
    assert (len(world.referee.evictions), world.healthy(app)) == (2, 2)
    world.relax("agent")
    world.finish()


def test_pods_that_came_back_for_want_of_a_node_are_evicted_again_once_there_is_one(world):
    world.create(pool_set(pool("a", 1, surge=0, unavailable=1)))
    app = world.deploy("web", 3, placement=ANYWHERE, budget={"max_unavailable": 1})
    roll_until_stuck(world)
    assert world.blocker("a", "PodReturns").pdb == "default/web"
    world.add_foreign_node()
    world.finish()
    assert {pod.node for pod in world.plane.pods_of(app)} == {"foreign"}


def test_a_pod_with_no_controller_needs_leave_to_go(world):
    world.create(pool_set(pool("a", 1)))
    pod = world.plane.add_pod(App(name="debug", kind=PodKind.BARE), world.nodes()[0].name)
    roll_until_stuck(world)
    assert world.blocker("a", "PodUnmanaged").pod == pod.key
    assert world.referee.evictions == []
    world.plane.change_pod(pod.uid, evict=True)
    world.finish()


def test_a_held_pod_s_node_goes_last_and_waits(world):
    world.create(pool_set(pool("a", 3)))
    node = min(world.nodes(), key=lambda node: node.name)
    pod = world.plane.add_pod(App(name="job", evict=False), node.name)
    world.deploy("web", 9)
    roll_until_stuck(world)
    assert (world.blocker("a", "PodHeld").node, world.images("a")["v1"]) == (node.name, 1)
    world.plane.delete_pod(pod.uid)
    world.finish()


@pytest.mark.parametrize(
    ("later_labels", "words"),
    [({}, "Change the pod or a pool's labels"), ({"disk": "ssd"}, "Pool c could run it")],
)
def test_a_pod_that_would_fit_no_node_is_not_evicted(world, later_labels, words):
    world.create(pool_set(pool("a", 1), pool("b", 1), at_once=1))
    [node] = world.nodes("a")
    world.plane.change_node(node.name, labels={**node.labels, names.INSTANCE_TYPE_LABEL: "old"})
    terms = (selector_of({names.INSTANCE_TYPE_LABEL: "old"}), selector_of({"disk": "ssd"}))
    world.deploy("db", placement=Placement(terms=terms))
    world.manifest["spec"]["nodePools"].append(pool("c", 1, labels=later_labels))
    roll_until_stuck(world, machineType={"a": "new", "c": "new"})
    assert words in world.blocker("a", "PodWouldNotFit").message
    assert world.referee.evictions == []


def test_a_pod_that_does_not_tolerate_a_new_taint_is_not_evicted(world):
    world.create(pool_set(pool("a", 1)))
    web = world.deploy("web")
    roll_until_stuck(world, taints=[{"key": "k", "effect": "NoExecute"}])
    assert world.blocker("a", "PodWouldNotFit").pod == world.plane.pods_of(web)[0].key
    world.add_foreign_node()
    world.finish()


@pytest.mark.parametrize("detaches_after", [30, NEVER])
def test_the_wait_for_volumes_has_an_end(world, detaches_after):
    world.create(pool_set(pool("a", 1)))
    [node] = world.nodes()
    world.deploy("db")
    world.plane.change_node(node.name, volumes=("disk-1",))
    world.update(image="v2")
    world.run_until(lambda: "VolumeAttached" in world.seen)
    start = world.agenda.now
    world.agenda.after(detaches_after, lambda: world.plane.change_node(node.name, volumes=()))
    world.run_until(lambda: world.referee.removed)
    assert world.agenda.now - start == pytest.approx(min(detaches_after, 120), abs=2)


def test_a_spread_that_counts_the_cordoned_node_is_followed_to_the_scheduler(world):
    world.create(pool_set(pool("a", 3)))
    web = world.deploy("web", 12, max_skew=1, budget={"max_unavailable": 1})
    roll_until_stuck(world)
    [pending] = [pod for pod in world.plane.pods_of(web) if pod.node is None]
    message = world.blocker("a", "PodDisruptionBudget").message
    assert f"the replacement {pending.key} is Pending" in message
    assert "didn't match pod topology spread constraints" in message
    assert "set nodeTaintsPolicy: Honor on the constraint, or relax the PDB" in message


def test_blockers_keep_their_time_and_do_not_churn(world):
    world.create(pool_set(pool("a", 8, surge=8)))
    world.deploy("job", 16, evict=False)
    roll_until_stuck(world)
    before, writes = world.status, world.store.revision
    world.restart_operator()
    world.run(minutes=60)
    assert len(world.pool("a").blockers) == 5
    assert (world.status, world.store.revision) == (before, writes)


def test_each_reason_has_an_entry_in_the_troubleshooting_page():
    page = (Path(__file__).parents[2] / "docs/troubleshooting.md").read_text()
    assert set(re.findall(r"^## (\w+)$", page, re.MULTILINE)) == set(Reason)


def test_a_pod_that_is_larger_than_the_new_nodes_is_not_evicted(world):
    world.create(pool_set("a"))
    app = world.deploy("large", cpu=3)
    world.cloud.cpus = 2
    world.update(machineType="small")
    world.run(minutes=20)
    assert "requests more CPU or memory" in world.blocker("a", "PodWouldNotFit").message
    assert (world.healthy(app), world.plane.evictions) == (1, 0)
    world.cloud.cpus = 4
    world.update(machineType="large")
    world.finish()
