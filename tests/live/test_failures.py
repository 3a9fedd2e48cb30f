"""Whatever goes wrong shows in status or in one clear line, and the work in flight is bounded."""

import json
import textwrap
import time
from contextlib import contextmanager

import pytest

from nodepoolset.api import names
from nodepoolset.cluster.api import CORE, path
from nodepoolset.sandbox.processes import Processes
from tests.support.manifests import pool, pool_set
from tests.support.site import has_rollout_marks
from tests.support.witness import label

ETCD_LIMIT = 1536 * 1024


def events(site, reason):
    found = site.do(site.api.items(path(CORE, "events", namespace=site.name)))
    return [(each["type"], each["message"]) for each in found if each["reason"] == reason]


def wait_for(site, condition):
    """For what no watch of the test shows."""
    site.sandbox.processes.wait_for("the test's condition", condition)


def logged(site, event):
    return [line for line in site.log() if line["event"] == event]


def delete_set(site):
    site.do(site.api.delete(site.at))


def wait_until_gone(site):
    site.wait_until(lambda: site.resource is None)


def set_policy(site, policy):
    site.do(site.api.merge(site.at, {"spec": {"deletionPolicy": policy}}))


def blocked_in_mid_drain(site):
    site.create(pool_set(pool("a", 1)))
    site.deploy("solo", budget={"minAvailable": 1})
    site.update(image="v2")
    site.wait_for_blocker("PodDisruptionBudget")
    [node] = site.wait_until(site.cordoned)
    return node


@contextmanager
def refusing(site, rule, allowed, probe):
    """An admission rule for updates. `probe` is a kubectl command that it refuses."""
    rule = {"apiVersions": ["*"], "operations": ["UPDATE"], **rule}
    specs = {
        "ValidatingAdmissionPolicy": {
            "matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": allowed, "message": "frozen for the audit"}],
        },
        "ValidatingAdmissionPolicyBinding": {
            "policyName": site.name,
            "validationActions": ["Deny"],
        },
    }
    common = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": site.name}}
    text = "".join(json.dumps(common | {"kind": k, "spec": spec}) for k, spec in specs.items())
    assert site.kubectl("apply", "-f-", stdin=text).returncode == 0
    try:
        wait_for(site, lambda: "audit" in site.kubectl(*probe, "--dry-run=server").stderr)
        yield
    finally:
        site.kubectl("delete", "-f-", stdin=text)


def refusing_patches(site, node):
    rule = {"apiGroups": [""], "resources": ["nodes"]}
    return refusing(site, rule, f"object.metadata.name != '{node}'", ("label", "node", node, "a=b"))


@pytest.fixture
def start_with_plugin(bare_site, tmp_path, monkeypatch):
    """Starts the operator with the backend `plugin`: the fake one, with these methods."""

    def start(methods):
        # The fork server has already read PYTHONPATH, so this operator is a fresh interpreter.
        header = "from nodepoolset.backends.fake.backend import FakeBackend\n"
        header += "class Plugin(FakeBackend):\n"
        (tmp_path / "plugin.py").write_text(header + textwrap.indent(methods, "    "))
        (info := tmp_path / "plugin-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[nodepoolset.backends]\nplugin = plugin:Plugin\n")
        with monkeypatch.context() as patch:
            patch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
            patch.setattr(type(bare_site.sandbox.processes), "start", Processes.start)
            bare_site.start_operator()
        return {"name": "plugin", "config": {"cloud": bare_site.name}}

    return start


RAISES_IN_A_STOCKOUT = """
async def observe(self):
    if self._cloud.stockout_zones:
        raise KeyError("hunter2")
    return await super().observe()
"""


@pytest.fixture
def failing_site(bare_site, start_with_plugin):
    """Every pass of its set raises."""
    site, backend = bare_site, start_with_plugin(RAISES_IN_A_STOCKOUT)
    site.create(pool_set(pool("a", 1), backend=backend, deletionPolicy="Delete"))
    site.cloud(stockoutZones=["nowhere"])
    site.wait_for_blocker("InternalError", "KeyError")
    yield site
    assert site.stop_operator() == 0


def test_a_pass_that_raises_shows_in_status_backs_off_and_recovers(failing_site):
    site = failing_site
    assert (site.status["phase"], site.status["summary"]["reason"]) == ("Stuck", "InternalError")
    for image in ("v2", "v3"):
        site.update(image=image)
        site.wait_for_phase("Stuck")
    assert [line["retry_in"] for line in logged(site, "A pass failed again")][:2] == [4, 8]
    assert len(logged(site, "A pass raised an exception")) == 1
    wait_for(site, lambda: events(site, "InternalError"))
    [(kind, message)] = events(site, "InternalError")
    assert (kind, "hunter2" in json.dumps([site.status, message])) == ("Warning", False)

    site.cloud()
    wait_for(site, lambda: site.annotate(retry=str(time.time())) or not site.is_at("Stuck"))
    site.finish()


RAISES_FOR_AN_IMAGE = """
@classmethod
def mistakes_in(cls, pool, config):
    return {"v1": ()}[pool.image]
"""


def test_undoing_the_edit_that_makes_passes_raise_ends_the_failure(bare_site, start_with_plugin):
    site, backend = bare_site, start_with_plugin(RAISES_FOR_AN_IMAGE)
    site.create(pool_set(pool("a", 1, image="v1"), backend=backend))
    site.update(image="v2")
    site.wait_for_blocker("InternalError", "Undo the last edit of the set")
    site.update(image="v1")
    site.finish()
    assert (site.witness().machines_made, site.stop_operator()) == (0, 0)
    [line] = logged(site, "A pass raised an exception")
    assert "mistakes_in" in json.dumps(line["exception"])


CRASHES_IN_A_STOCKOUT = """
def _read(self):
    if self._cloud.stockout_zones:
        raise KeyError("hunter2")
    return super()._read()
"""


@pytest.mark.long
def test_a_backend_that_keeps_crashing_backs_off_and_shows_in_status(bare_site, start_with_plugin):
    site, backend = bare_site, start_with_plugin(CRASHES_IN_A_STOCKOUT)
    site.create(pool_set(pool("a", 1), backend=backend))
    site.cloud(stockoutZones=["nowhere"])
    site.wait_for_blocker("ProviderError", "the backend keeps failing with KeyError")
    assert len([line for line in site.log() if "exception" in line]) == 1
    assert [line["retry_in"] for line in logged(site, "The backend failed again")][:2] == [4, 8]
    assert "hunter2" not in json.dumps(site.status)

    site.cloud()
    site.update(image="v2")
    site.finish()
    assert site.stop_operator() == 0


@pytest.mark.long
def test_a_set_whose_passes_raise_can_be_deleted_and_loses_no_machine(failing_site):
    site = failing_site
    delete_set(site)
    site.wait_for_blocker("InternalError", "set every deletionPolicy in the spec to Orphan")
    set_policy(site, "Orphan")
    wait_until_gone(site)
    assert len(site.machines()) == 1


@pytest.mark.long
def test_a_status_that_is_too_large_to_store_says_so(site):
    site.create(pool_set(pool("a", 1)))
    # Labels fill the object, until there is room for more pools but not for their status.
    prefix = ".".join(["x" * 60] * 4)
    each = len(f'"{prefix}/0000":"{"v" * 60}",')
    labels = {f"{prefix}/{n:04}": "v" * 60 for n in range((ETCD_LIMIT - 12_000) // each)}
    site.do(site.api.merge(site.at, {"metadata": {"labels": labels, "managedFields": [{}]}}))
    pools = [pool("a", 1), *(pool(f"more-{n}", 0) for n in range(90))]
    site.do(site.api.merge(site.at, {"spec": {"nodePools": pools}}))
    site.wait_until(lambda: site.status["summary"]["reason"] == "InternalError")
    assert "too large for the API server" in site.status["conditions"][0]["message"]

    site.do(
        site.api.merge(site.at, {"metadata": {"labels": None}, "spec": {"nodePools": pools[:1]}})
    )
    site.wait_until(lambda: site.status["phase"] == "Ready")


def test_a_refused_status_write_is_reported_and_nothing_is_done(site):
    site.create(pool_set(pool("a", 1)))
    rule = {"apiGroups": [names.GROUP], "resources": [f"{names.PLURAL}/status"]}
    same_pools = "object.status.pools == oldObject.status.pools"
    allowed = f"object.metadata.name != '{site.name}' || {same_pools}"
    patch = '--patch={"status": {"pools": []}}'
    probe = ("patch", "nodepoolset", site.name, "--subresource=status", "--type=merge", patch)
    with refusing(site, rule, allowed, probe):
        site.update(image="v2")
        site.wait_for_phase("Stuck")
        assert site.status["summary"]["reason"] == "InternalError"
        assert "frozen for the audit" in site.status["conditions"][0]["message"]
        wait_for(site, lambda: events(site, "InternalError"))
        assert site.witness().machines_made == 0
    site.finish()


@pytest.mark.parametrize("moment", ["2027-01-15t08:00:00z", "0000-01-01T00:00:00Z"])
def test_any_time_that_the_api_server_accepts_leaves_the_set_working(site, moment):
    site.create(pool_set(pool("a", 1)))
    change = {"op": "replace", "path": "/status/conditions/0/lastTransitionTime", "value": moment}
    site.do(site.api.patch(f"{site.at}/status", [change]))
    site.update(replicas=2)
    site.finish()
    assert events(site, "InvalidSpec") + events(site, "InternalError") == []


def test_an_invalid_window_holds_a_deletion_only_if_nodes_would_be_drained(site):
    site.create(pool_set(pool("a", 1), deletionPolicy="Delete"))
    window = {"schedule": "*/30 2 * 3 0L", "duration": "1h", "timeZone": "Europe/Berlin"}
    site.manifest["spec"]["nodePoolUpdatePolicy"]["maintenanceWindows"] = [window]
    site.update()
    site.wait_for_blocker("InvalidSpec", "never fires in Europe/Berlin")
    delete_set(site)
    site.wait_for_blocker("InvalidSpec", "set every deletionPolicy in the spec to Orphan")
    set_policy(site, "Orphan")
    wait_until_gone(site)
    assert len(site.machines()) == 1


@pytest.mark.long
def test_thousands_of_replicas_over_quota_ask_for_few_machines(site):
    site.cloud(machineQuota=2)
    site.start_watching()
    site.apply(pool_set(pool("a", 5000)))
    site.wait_for_blocker("QuotaExceeded")
    site.wait_until(lambda: len(site.nodes()) == len(site.machines()) == 2)
    assert site.witness().peak_machines <= 110
    assert len(json.dumps(site.status)) < 30_000
    site.update(replicas=2)
    site.finish()


def test_an_uncordon_that_is_refused_is_a_blocker_under_pause_and_skip(site):
    node = blocked_in_mid_drain(site)
    with refusing_patches(site, node):
        site.annotate(paused="true")
        blocker = site.wait_for_blocker("ClusterUnreachable", "The node stays cordoned")
        assert (blocker["node"], "frozen for the audit" in blocker["message"]) == (node, True)
        wait_for(site, lambda: events(site, "ClusterUnreachable"))
        assert events(site, "ClusterUnreachable")[0][0] == "Warning"

        site.annotate(paused=None, **{names.SKIP_ANNOTATION.rpartition("/")[2]: "a"})
        site.wait_until(
            lambda: site.status["phase"] != "Paused" and site.phases()["a"] == "Skipped"
        )
        site.wait_for_blocker("ClusterUnreachable", "The node stays cordoned")
        assert (site.status["phase"] != "Ready", site.cordoned()) == (True, {node})
    site.wait_until(lambda: not any(map(has_rollout_marks, site.nodes())))
    site.wait_for_phase("Ready")


@pytest.mark.long
def test_an_orphan_delete_names_the_nodes_that_it_could_not_uncordon(site):
    node = blocked_in_mid_drain(site)
    with refusing_patches(site, node):
        delete_set(site)
        site.wait_for_blocker("ClusterUnreachable", "The node stays cordoned")
        wait_until_gone(site)
    [(kind, message)] = events(site, "MarksLeftBehind")
    assert (kind, node in message, site.cordoned()) == ("Warning", True, {node})


def test_a_label_that_another_controller_rewrites_gets_backoff_and_one_warning(site):
    site.create(pool_set(pool("a", 1, labels={"tier": "web"})))
    [node] = site.node_names()
    rewrites = []
    for _ in range(5):
        site.wait_until(lambda: label(site.nodes()[0], "tier") == "web")
        rewrites.append(time.monotonic())
        version = site.do(
            site.api.merge(path(CORE, "nodes", node), {"metadata": {"labels": {"tier": "db"}}})
        )["metadata"]["resourceVersion"]
        site.wait_until(
            lambda v=version: int(site.nodes()[0]["metadata"]["resourceVersion"]) >= int(v)
        )
    assert site.wait_for_blocker("NodeConflict", "the label tier")["node"] == node
    assert rewrites[-1] - rewrites[-2] > 1.5
    wait_for(site, lambda: events(site, "NodeConflict"))
    assert [kind for kind, _ in events(site, "NodeConflict")] == ["Warning"]
    all_events = site.do(site.api.items(path(CORE, "events", namespace=site.name)))
    assert len(all_events) <= 6, [each["reason"] for each in all_events]
