"""What `kubectl apply` itself refuses. The models must judge alike."""

import json
import re

import pytest
from pydantic import ValidationError

from nodepoolset.api.resource import NodePoolSet
from tests.support.manifests import pool, pool_set


def with_default_strategy(manifest, **rolling):
    manifest["spec"]["nodePoolUpdatePolicy"]["updateStrategy"] = {"rollingUpdate": rolling}
    return manifest


def with_gate(**gate):
    return pool_set(pool("a", strategy={"readinessGates": [gate]}))


def with_drain(**settings):
    return pool_set(pool("a", strategy={"drain": settings}))


def selecting(backend="nodes", **in_place):
    strategy = {"type": "InPlace", "inPlace": {"job": "ops/patch", **in_place}}
    config = {"selector": {"matchLabels": {"rack": "a"}}}
    only = pool("a", None, surge=0, strategy=strategy, config=config)
    return pool_set(only, backend={"name": backend})


LONGEST_PREFIX = ".".join(["a" * 61, *["b" * 63] * 3])
NAMED = {"type": "Compact", "policyName": "shared"}
REFUSED = {
    "a negative policy": (pool_set("a", at_once=-1), "maximumConcurrentNodePoolUpdate.*must be 0"),
    "a negative budget": (pool_set("a", total_surge=-1), "maxTotalSurge.*must be 0 or more"),
    "duplicate names": (pool_set("a", "b", "a"), "two pools have the same name"),
    "an invalid name": (pool_set("Web_1"), r"nodePools\[0\].name.*must be lowercase"),
    "a name with a line break": (pool_set("a\n"), "must be lowercase"),
    "a long name": (pool_set("a" * 41), r"nodePools\[0\].name.*40"),
    "a duration with no unit": (pool_set("a", deadline="15"), "progressDeadline.*such as 90s"),
    "a duration in weeks": (pool_set("a", deadline="1w"), "progressDeadline.*such as 90s"),
    "a budget over 100%": (pool_set("a", total_surge="101%"), "maxTotalSurge.*percentage"),
    "no deadline at all": (pool_set("a", deadline="0s"), "must be longer than 0"),
    "both 0": (
        pool_set(pool("a", surge=0, unavailable="0%")),
        "both maxSurge and maxUnavailable 0",
    ),
    "both 0 by default": (pool_set(pool("a", surge="0")), "both maxSurge and maxUnavailable 0"),
    "both 0 by inheritance": (
        with_default_strategy(pool_set(pool("a", unavailable=0)), maxSurge=0, maxUnavailable=1),
        "both maxSurge and maxUnavailable 0",
    ),
    "a padded 0": (pool_set(pool("a", surge="00")), "maxSurge.*whole number"),
    "a negative surge": (pool_set(pool("a", surge=-1)), "maxSurge.*whole number"),
    "too high a share": (pool_set(pool("a", surge="101%")), "maxSurge.*percentage"),
    "negative replicas": (pool_set(pool("a", -1)), "replicas.*greater than or equal to 0"),
    "an unquoted version": (pool_set("a", version=1.3), "version.*must be of type string"),
    "a bad label": (pool_set(pool("a", labels={"a b": "c"})), "labels.*each key must be"),
    "an unknown field": (pool_set(pool("a", replica=1)), "unknown field.*replica"),
    "a long label prefix": (
        pool_set(pool("a", labels={f"a{LONGEST_PREFIX}/k": "v"})),
        "labels.*at most 253 characters",
    ),
    "a long taint prefix": (
        pool_set(pool("a", taints=[{"key": f"a{LONGEST_PREFIX}/k", "effect": "NoSchedule"}])),
        r"taints\[0\].key.*at most 253 characters",
    ),
    "a long condition prefix": (
        with_gate(conditionType=f"a{LONGEST_PREFIX}/k"),
        "conditionType.*at most 253 characters",
    ),
    "an empty gate": (with_gate(), "set exactly one of"),
    "two kinds in a gate": (with_gate(daemonSet="a/b", conditionType="C"), "set exactly one of"),
    "a DaemonSet with no namespace": (with_gate(daemonSet="cilium"), "daemonSet.*should match"),
    "an unknown fate for local volumes": (with_drain(localVolumes="Keep"), '"Block", "Discard"'),
    "a wait for Jobs with no unit": (with_drain(waitForJobs="60"), "waitForJobs.*such as 90s"),
    "a negative protection": (with_drain(protectWithoutPDB="-5m"), "protectWithoutPDB.*such as"),
    "a removal after never": (with_drain(removeAfter="never"), "removeAfter.*such as 90s"),
    "a list of daemons to stop": (with_drain(stopDaemonPods=["a"]), "stopDaemonPods.*boolean"),
    "a startup taint with no effect": (
        pool_set(pool("a", startupTaints=[{"key": "a"}])),
        r"startupTaints\[0\].effect: Required",
    ),
    "no size": (pool_set(pool("a", None)), "replicas is required"),
    "a selector for a size in another backend": (selecting("fake"), "replicas is required"),
    "an update's Job with no namespace": (selecting(job="patch"), "inPlace.job.*should match"),
    "an unknown expectation": (selecting(expect="Restart"), '"Ready", "Reboot"'),
    "no node to update": (selecting(maxUnavailable=0), "maxUnavailable.*must be 1 or more"),
    "no share to update": (selecting(maxUnavailable="0%"), "maxUnavailable.*must be 1 or more"),
    "no time to update": (selecting(timeout="0s"), "timeout.*must be longer than 0"),
    "crossed bounds": (
        pool_set(pool("a", autoscaling={"minReplicas": 3, "maxReplicas": 2})),
        "minReplicas must be at most",
    ),
    "a compact pool in two zones": (
        pool_set(pool("a", zones=["a", "b"], placement=NAMED)),
        "needs a single zone",
    ),
    "a compact pool that cannot roll": (
        pool_set(pool("a", surge=0, unavailable=0, placement=NAMED)),
        "both maxSurge",
    ),
    "BlueGreen in a named policy": (
        pool_set(pool("a", placement=NAMED, strategy={"type": "BlueGreen"})),
        "cannot be combined with placement.policyName",
    ),
    "a reservation with no name": (
        pool_set(pool("a", reservation={"affinity": "Specific"})),
        "Specific needs a name",
    ),
    "a template with no bounds": (
        pool_set(pool("a", onDemand={"namespaces": ["a"]})),
        "onDemand needs autoscaling",
    ),
    "too many pools": (pool_set(*(f"p{n}" for n in range(201))), "at most 200"),
}
FULL = {"zones": ["a", "b"], "labels": {f"example.com/k{n}": "v" for n in range(8)}}
ACCEPTED = {
    "no pools": pool_set(),
    "the most pools": pool_set(*(pool(f"{n:040}", surge="25%", **FULL) for n in range(200))),
    "inherited amounts": with_default_strategy(pool_set(pool("a", surge=0)), maxUnavailable="1"),
    "a compact pool with no surge": pool_set(pool("a", surge=0, placement=NAMED)),
    "a compact pool with none unavailable": pool_set(pool("a", unavailable=0, placement=NAMED)),
    "BlueGreen with no surge": pool_set(pool("a", surge=0, strategy={"type": "BlueGreen"})),
    "InPlace with no size and no surge": selecting(expect="Reboot", maxUnavailable="20%"),
    "a compound duration": pool_set("a", deadline="1h30m0.5s"),
    "a duration in days": pool_set("a", deadline="1d"),
    "a budget as a percentage": pool_set("a", total_surge="10%"),
    "the longest label key": pool_set(pool("a", labels={f"{LONGEST_PREFIX}/{'k' * 63}": "v"})),
    "a DaemonSet as a gate": with_gate(daemonSet="kube-system/cilium"),
    "a startup taint": pool_set(pool("a", startupTaints=[{"key": "a", "effect": "NoSchedule"}])),
    "every drain setting": with_drain(
        localVolumes="Discard",
        waitForJobs="2d",
        protectWithoutPDB="0s",
        stopDaemonPods=True,
        removeAfter="5m",
    ),
}


def dry_run(sandbox, manifest):
    return sandbox.kubectl("apply", "--dry-run=server", "-f-", stdin=json.dumps(manifest))


@pytest.mark.parametrize(("manifest", "words"), REFUSED.values(), ids=REFUSED)
def test_refused(sandbox, manifest, words):
    with pytest.raises(ValidationError):
        NodePoolSet.model_validate(manifest)
    result = dry_run(sandbox, manifest)
    assert result.returncode == 1
    assert re.search(words, result.stderr), result.stderr


@pytest.mark.parametrize("manifest", ACCEPTED.values(), ids=ACCEPTED)
def test_accepted(sandbox, manifest):
    NodePoolSet.model_validate(manifest)
    assert dry_run(sandbox, manifest).stderr == ""


def test_the_backend_cannot_change(bare_site):
    bare_site.apply(pool_set("a"))
    patch = json.dumps({"spec": {"backend": {"name": "gke"}}})
    result = bare_site.kubectl("patch", "nodepoolset", bare_site.name, "--type=merge", "-p", patch)
    assert "spec.backend.name" in result.stderr
    assert "cannot be changed" in result.stderr


def test_a_name_too_long_for_a_label_is_refused(sandbox):
    assert "at most 63 characters" in dry_run(sandbox, pool_set("a", name="n" * 64)).stderr


def test_kubectl_explains_the_policy(sandbox):
    field = "nodepoolset.spec.nodePoolUpdatePolicy.maximumConcurrentNodePoolUpdate"
    assert "0 is all of them" in " ".join(sandbox.kubectl("explain", field).stdout.split())
