"""How Events are folded on the set, and shown on a Node."""

from types import SimpleNamespace

from nodepoolset.cluster.api import CORE, path
from nodepoolset.cluster.connection import connect
from nodepoolset.controller.events import Recorder
from nodepoolset.rollout.model.events import Event, EventReason
from tests.support.release import with_token


def recorder_of(site, api):
    return Recorder(api, SimpleNamespace(uid="1", namespace=site.name, name=site.name))


def drains(pool, *nodes):
    return [Event(EventReason.DRAIN_STARTED, f"{pool}: {node}", pool) for node in nodes]


def stored(site):
    events = site.do(site.api.items(path(CORE, "events", namespace=site.name)))
    return [(each["message"], each["count"]) for each in events]


def test_routine_events_fold_for_each_pool_and_rollout(bare_site):
    site, recorder = bare_site, recorder_of(bare_site, bare_site.api)
    lost = [Event(EventReason.LOCAL_VOLUME_DISCARDED, claim, "a", warning=True) for claim in "xy"]
    site.do(recorder.record(drains("a", 1, 2) + drains("b", 1) + lost))
    site.do(recorder.record(drains("a", 3)))
    site.do(recorder.record([Event(EventReason.POOL_UPDATING, "again", "b"), *drains("b", 2)]))
    assert stored(site) == [("a: 3", 3), ("b: 1", 1), ("x", 1), ("y", 1), ("again", 1), ("b: 2", 1)]

    site.do(site.api.delete(path(CORE, "events", namespace=site.name)))
    site.do(recorder.record(drains("a", 4)))
    site.do(recorder.record(drains("a", 5)))
    assert stored(site) == [("a: 5", 2)]


def test_without_the_right_to_patch_events_are_created(bare_site, tmp_path):
    site = bare_site
    site.kubectl("create", "serviceaccount", "old")
    site.kubectl("create", "role", "old", "--verb=create", "--resource=events")
    site.kubectl("create", "rolebinding", "old", "--role=old", f"--serviceaccount={site.name}:old")
    token = site.kubectl("create", "token", "old").stdout.strip()
    (tmp_path / "config").write_text(with_token(site.sandbox.kubeconfig.read_text(), token))
    methods = []

    async def record_three():
        async with connect(tmp_path / "config", None) as api:
            api.on_request = methods.append
            recorder = recorder_of(site, api)
            for node in (1, 2, 3):
                await recorder.record(drains("a", node))

    site.do(record_three())
    assert stored(site) == [("a: 1", 1), ("a: 2", 1), ("a: 3", 1)]
    assert methods == ["POST", "PATCH", "POST", "POST"]


def test_kubectl_describe_node_shows_the_node_s_event(bare_site):
    site = bare_site
    site.add(path(CORE, "nodes"), site.name, spec={"unschedulable": True})
    event = Event(EventReason.DRAIN_STARTED, "Draining it for v2", "a", node=site.name)
    site.do(recorder_of(site, site.api).record([event], site.api))
    assert site.kubectl("describe", "node", site.name).stdout.count(event.message) == 1
    assert stored(site) == [(event.message, 1)]
