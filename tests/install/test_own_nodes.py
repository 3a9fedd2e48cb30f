"""The chart's operator reboots the nodes that it runs on. Its pods are played by processes."""

import signal
from contextlib import closing

import pytest

from nodepoolset.backends.fake.resources import BEHAVIOR_ANNOTATION
from nodepoolset.conformance.interrupted_evictions import forget_interrupted_evictions
from tests.support import metal
from tests.support.client import Client
from tests.support.hooks import add_cron_job
from tests.support.release import Release
from tests.support.site import Site
from tests.support.witness import is_ready, label, node_of

pytestmark = pytest.mark.long


def replicas_of(site):
    """Each ready pod with its node's boot ID, since a reboot starts a new process."""
    ours = (pod for pod in site.pods() if label(pod, "app.kubernetes.io/component") == "operator")
    rebooting = {
        node_of(pod)
        for pod in site.pods()
        if is_ready(pod) and "job-name" in pod["metadata"]["labels"]
    }
    boot_ids = metal.boot_ids(site)
    return {
        f"{pod['metadata']['name']}.{boot_ids[node_of(pod)]}"
        for pod in ours
        if is_ready(pod) and node_of(pod) not in rebooting
    }


def follow_pods_until(site, release, condition):
    while True:
        with site.client.changed:
            wanted = replicas_of(site)
        running = release.running - {"cloud"}
        pods = {pod["metadata"]["name"]: pod for pod in site.pods()}
        for name in running - wanted:
            if "deletionTimestamp" in pods[pod := name.partition(".")[0]]["metadata"]:
                release.stop(name)
                site.kubectl("delete", "pod", pod, "--force")
            else:
                release.running.remove(name)
                site.sandbox.processes.stop(name, signal.SIGKILL)
        for name in wanted - running:
            release.start(name)
        site.wait_until(lambda had=wanted: replicas_of(site) != had or condition())
        if condition():
            return


@pytest.mark.parametrize(("policy", "count"), [("SingleReplica", 1), ("HighlyAvailable", 2)])
def test_the_operator_reboots_its_own_nodes_with_no_other_room(bare, policy, count):
    release = Release(bare, "ops")
    values = {"backends": {"nodes": {"enabled": True}}, "jobNamespaces": ["ops"]}
    values |= {"fakeCloud": {"enabled": True}, "controllerAvailabilityPolicy": policy}
    # A pod ends only once its process has.
    values["podAnnotations"] = {BEHAVIOR_ANNOTATION: "NeverStops"}
    release.helm("install", "--create-namespace", **values)
    bare.kubectl("-n", "ops", "scale", "deployment/nodepoolset-fake-cloud", "--replicas=0")
    release.start("cloud", "nodepoolset-fake-cloud")
    with closing(Client(bare.kubeconfig)) as client:
        client.start(forget_interrupted_evictions(client.api))
        site = Site(bare, client, "ops")
        site.cloud(bootTime="2s")
        nodes = metal.add_nodes(site, count)
        site.wait_until(lambda: len(replicas_of(site)) == count)
        job = add_cron_job(site, "update", "RebootsSlowly")
        site.apply(metal.in_place_set(site, job, expect="Reboot"))
        follow_pods_until(site, release, lambda: site.is_at("Ready"))
        site.update(image="v2")
        follow_pods_until(site, release, lambda: site.is_at("Ready"))
        metal.finish(site)
        assert {metal.story_of(site, node) for node in nodes} == {"cordon job reboot uncordon"}
