"""The real operator rolls a fake group that a user has defined."""

import json
import signal
from pathlib import Path

import pytest
import yaml

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.backends.fake.resources import GROUPS
from nodepoolset.cluster.api import OURS, path
from nodepoolset.cluster.history import list_entries
from tests.support.site import has_rollout_marks
from tests.support.witness import Witness, is_ready

EXAMPLE = Path(__file__).parents[2] / "examples/existing"


class Owner:
    """Defines the example's group with kubectl, and sees it without the operator's labels."""

    def __init__(self, site, suffix="web"):
        self.site, self.name = site, f"{site.name}-{suffix}"

    def define(self, **spec):
        group = yaml.safe_load((EXAMPLE / "group.yaml").read_text())
        group["metadata"]["name"] = self.name
        group["spec"] |= {"cloud": self.site.name, **spec}
        return self.site.kubectl("apply", "-f-", stdin=json.dumps(group))

    def patch(self, **spec):
        change = ("--type=merge", "-p", json.dumps({"spec": spec}))
        assert self.site.kubectl("patch", "fakegroup", self.name, *change).returncode == 0

    def read(self):
        """What the operator must leave as it found it."""
        group = self.site.do(self.site.api.get(f"{GROUPS}/{self.name}"))
        marks = {key: group["metadata"].get(key) for key in ("uid", "labels", "annotations")}
        return marks | group["spec"]

    def has(self, item):
        return item["metadata"]["name"].startswith(f"{self.name}-")

    def all(self, kind):
        return {key: item for key, item in self.site.client.now[kind].items() if self.has(item)}

    def images(self):
        return sorted(node["status"]["nodeInfo"]["osImage"] for node in self.all("nodes").values())

    def wait_for(self, images):
        self.site.wait_until(
            lambda: (
                self.images() == images
                and self.all("machines").keys() == self.all("nodes").keys()
                and all(
                    is_ready(n) and not has_rollout_marks(n) for n in self.all("nodes").values()
                )
            )
        )

    def witness(self):
        def is_ours(item):
            return self.has(item) or item["metadata"].get("namespace") == self.site.name

        client = self.site.client
        with client.changed:
            return Witness(client.history, self.site._since, is_ours, client.seen_at)


@pytest.fixture
def owner(bare_site):
    owner = Owner(bare_site)
    yield owner
    bare_site.do(bare_site.api.delete(f"{GROUPS}/{owner.name}"))
    for machine in owner.all("machines"):
        bare_site.kill_machine(machine)


def example_set(owner):
    manifest = yaml.safe_load((EXAMPLE / "set.yaml").read_text())
    manifest["spec"]["nodePools"][0]["existing"] = [owner.name]
    return manifest


def start(site, owner, budget):
    """Returns the group as its owner defined it."""
    assert owner.define().returncode == 0
    owner.wait_for(["os-1"] * 3)
    defined = owner.read()
    site.apply(example_set(owner))
    site.wait_for_phase("Ready")
    site.deploy("app", 3, budget=budget)
    return defined


def expect_rolled(site, owner):
    owner.wait_for(["os-2"] * 3)
    site.wait_for_phase("Ready")
    seen = owner.witness()
    assert (seen.machines_made, seen.peak_machines) == (3, 4)
    assert (seen.fewest_ready["app"], seen.undrained) == (2, [])
    assert owner.read()["size"] == {"min": 3, "max": 3, "fixed": False}


def test_the_cloud_keeps_a_group_within_its_size_and_builds_from_the_latest_template(owner):
    assert "min must not be above max" in owner.define(size={"min": 2, "max": 1}).stderr
    assert "must be equal" in owner.define(size={"min": 1, "max": 2, "fixed": True}).stderr
    long_named = Owner(owner.site, "w" * 52)
    assert "at most 52 characters" in long_named.define().stderr
    owner.define(zones=["zone-a", "zone-b"], size={"min": 2, "max": 2})
    owner.wait_for(["os-1"] * 2)
    assert {each["spec"]["zone"] for each in owner.all("machines").values()} == {"zone-a", "zone-b"}
    owner.patch(image="os-2")
    owner.site.kill_machine(min(owner.all("machines")))
    owner.wait_for(["os-1", "os-2"])
    owner.patch(size={"min": 0, "max": 0})
    owner.wait_for([])


def test_a_template_change_rolls_in_the_same_group_and_enters_the_history(site, owner):
    defined = start(site, owner, {"maxUnavailable": 1})
    owner.patch(image="os-2")
    expect_rolled(site, owner)
    assert owner.read()["uid"] == defined["uid"]

    meta = NodePoolSet.model_validate(site.resource).metadata
    entries = site.do(list_entries(site.api, meta))
    templates = [entries[n].templates["web"].existing[owner.name] for n in sorted(entries)]
    assert [name.partition("@")[0] for name in templates] == ["os-1", "os-2"]


@pytest.mark.long
def test_an_operator_that_is_killed_in_mid_rollout_finishes_it_and_restores_the_group(site, owner):
    start(site, owner, {"maxUnavailable": 1})
    owner.patch(image="os-2")
    site.wait_until(site.cordoned)
    site.stop_operator(signal.SIGKILL)
    assert owner.read()["size"]["max"] == 4
    site.start_operator()
    expect_rolled(site, owner)


@pytest.mark.long
def test_a_set_that_is_deleted_in_mid_rollout_leaves_the_group_as_defined(site, owner):
    defined = start(site, owner, {"maxUnavailable": 1})
    site.cloud(brokenImages=["os-2"])  # this holds the rollout at its first new machine
    owner.patch(image="os-2")
    site.wait_until(lambda: "os-2" in owner.images())
    assert owner.read()["size"]["max"] == 4

    site.do(site.api.delete(site.at))
    site.wait_until(lambda: site.resource is None)
    assert owner.read() == defined | {"image": "os-2"}
    owner.wait_for(["os-1"] * 3)
    assert owner.witness().evicted == []


@pytest.mark.long
def test_a_set_that_is_deleted_during_a_drain_drains_the_extra_machine(site, owner):
    defined = start(site, owner, {"maxUnavailable": 1})
    site.cloud(podStartTime="1h")  # the PDB then holds the rollout after its first eviction
    owner.patch(image="os-2")
    site.wait_until(lambda: site.healthy("app") == 2 and site.cordoned() and len(site.nodes()) == 4)

    site.do(site.api.delete(site.at))
    site.cloud()
    site.wait_until(lambda: site.resource is None)
    assert owner.read() == defined | {"image": "os-2"}
    site.wait_until(lambda: len(owner.images()) == 3)
    owner.wait_for(owner.images())
    seen = owner.witness()
    assert (seen.fewest_ready["app"], seen.undrained) == (2, [])


@pytest.mark.long
def test_a_second_set_is_refused_until_the_first_is_gone(site, owner):
    start(site, owner, None)
    claimed, rival = owner.read(), example_set(owner)
    rival["metadata"]["name"] = "rival"
    rival["spec"]["backend"]["config"] = {"cloud": site.name}
    site.do(site.api.apply(path(OURS, names.PLURAL, "rival", namespace=site.name), rival))

    def status():
        return site.client.now["sets"].get(f"{site.name}/rival", {}).get("status", {})

    [blocker] = site.wait_until(
        lambda: [b for p in status().get("pools", []) for b in p["blockers"]]
    )
    assert blocker["reason"] == "GroupRefused"
    assert f"NodePoolSet {site.name}/{site.name} has claimed it" in blocker["message"]
    assert (owner.read(), len(site.nodes()), site.status["phase"]) == (claimed, 3, "Ready")

    site.do(site.api.delete(site.at))
    site.wait_until(lambda: status()["phase"] == "Ready")
    assert owner.read()["labels"][names.SET_LABEL] == "rival"
