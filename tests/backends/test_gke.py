"""What is particular to GKE, through the real client libraries."""

import json

import pytest

from nodepoolset.api import names
from nodepoolset.backends.gke import poller
from nodepoolset.backends.gke.credentials import identity_from, identity_of
from nodepoolset.backends.protocol import Scope
from nodepoolset.cluster.api import CORE, path
from nodepoolset.controller.validation import validated
from nodepoolset.errors import UserError
from nodepoolset.rollout.model import attempts
from tests.standins.gke import KEY
from tests.support.manifests import pool, pool_set
from tests.support.rigs import blocked, created, example, on_the_rig, restarted


@pytest.fixture
def rig(make_rig):
    return make_rig("gke")


@on_the_rig
async def test_the_example_maps_to_the_api_and_then_rests(run, rig):
    spec = example("gke")["spec"]
    done = await created(run, *({"version": spec["version"]} | each for each in spec["nodePools"]))
    web, solver = sorted(rig.pools.values(), key=lambda each: each.name, reverse=True)
    config, scaling = web.config, web.autoscaling
    assert (config.machine_type, config.image_type, config.disk_size_gb) == (
        "n2-standard-4",
        "COS_CONTAINERD",
        200,
    )
    assert (web.version, config.labels["tier"], list(config.tags)) == (
        spec["version"],
        "web",
        ["web"],
    )
    assert (scaling.total_min_node_count, scaling.total_max_node_count) == (2, 12)
    assert sorted(node.labels[names.ZONE_LABEL] for node in run.nodes("web").values()) == list(
        rig.zones
    )
    assert (solver.placement_policy.policy_name, list(solver.locations)) == ("near", ["us-east1-b"])
    assert list(solver.config.reservation_affinity.values) == ["solvers"]
    assert solver.config.taints[0].effect.name == "NO_SCHEDULE"
    assert "ProviderMayDisrupt" not in [each.type for each in done.status.conditions]

    # The stand-in, like GKE, reports the named policy with no type, and adds settings of its own.
    await run.tasks.cancel()
    writes, calls = rig.writes, rig.calls["GetCluster"]
    again = type(run)(rig, run.admin, run.operator)
    again.start_operator()
    await again.until(
        lambda: rig.compute.calls["listManagedInstances"] and rig.calls["GetCluster"] == calls + 2
    )
    await again.apply(
        *({"version": spec["version"]} | each for each in spec["nodePools"]), maxTotalSurge=9
    )
    await again.reaches("Ready")
    await again.tasks.cancel()
    assert (rig.writes, rig.calls["GetCluster"]) == (writes, calls + 2)


@on_the_rig
async def test_a_call_that_finds_its_work_done_has_gke_read_again(run, rig):
    pools = [run.pool(name, replicas=0, deletionPolicy="Delete") for name in "ab"]
    await created(run, *pools)
    async with restarted(run) as again:
        rig.patch(poller, "AT_REST_EVERY", 3600)
        await created(again, *pools, maxTotalSurge=9)
        del rig.pools[max(rig.pools)]
        await again.apply(pools[0])
        done = await again.reaches("Ready")
        assert [each.name for each in done.status.pools] == ["a"]


@on_the_rig
async def test_a_new_operator_follows_an_upgrade_that_it_finds(run, rig):
    await created(run, run.pool("a", replicas=1))
    async with restarted(run) as again:
        rig.patch(poller, "AT_REST_EVERY", 3600)
        upgrade = rig.begin(*rig.pools, "UPGRADE_NODES")
        await again.apply(run.pool("a"))
        again.start_operator()
        await again.until(lambda: "GKE to" in (again.resource().status.pools[0].waiting_for or ""))
        upgrade.status = "DONE"
        await again.reaches("Ready")
        assert rig.made == 2


@on_the_rig
async def test_a_pool_that_outlasts_its_instance_groups_holds_up_no_other(run, rig):
    going = run.pool("b", replicas=0, deletionPolicy="Delete")
    await created(run, run.pool("a", replicas=1), going)
    rig.working.clear()
    await run.apply(run.pool("a", replicas=1))
    await run.until(lambda: rig.pools[max(rig.pools)].status.name == "STOPPING")
    await run.apply(run.pool("a"))
    await run.until(lambda: run.resource().status.pools[0].ready_replicas == 2)
    rig.working.set()
    await run.reaches("Ready")
    assert len(rig.pools) == 1


@on_the_rig
async def test_it_holds_while_gke_upgrades_a_pool(run, rig):
    done = await created(run, run.pool("a"))
    [risk] = [each for each in done.status.conditions if each.type == "ProviderMayDisrupt"]
    assert "auto-upgrade" in risk.message
    upgrade = rig.begin(*rig.pools, "UPGRADE_NODES")
    rig.cluster.maintenance_policy = {"window": {"maintenance_exclusions": {"ours": {}}}}
    await run.until(lambda: len(run.resource().status.conditions) == 3)
    await run.apply(run.pool("a", "new"))
    await run.until(lambda: "GKE to finish upgrading" in run.resource().status.pools[0].waiting_for)
    assert (len(rig.pools), rig.made) == (1, 2)
    upgrade.status = "DONE"
    await run.reaches("Ready")


@on_the_rig
@pytest.mark.long
async def test_operations_that_end_in_error_are_quoted_and_tried_again(run, rig):
    rig.creation_fails_with = "the subnet has no addresses left"
    assert "no addresses left" in await blocked(run, "ProviderError", run.pool("a"))
    rig.creation_fails_with, rig.compute.refuses_with = None, "QUOTA_EXCEEDED"
    await run.blocker("QuotaExceeded")
    rig.compute.refuses_with = None
    await run.reaches("Ready")
    assert (len(rig.pools), rig.made) == (1, 2)


@on_the_rig
async def test_a_pool_that_fails_is_tried_under_one_name_and_stays_quoted(run, rig):
    rig.patch(attempts, "_LONGEST_RETRY", 1)
    await rig.lag(0.5)
    rig.creation_fails_with = "the subnet has no addresses left"
    await blocked(run, "ProviderError", run.pool("a"))
    await run.until(lambda: len(rig.operations) > 2)
    rig.working.clear()
    await run.apply(run.pool("a"), maxTotalSurge=9)
    [still] = (await run.reaches("Progressing")).status.pools[0].blockers
    assert "no addresses left" in still.message
    assert len({each.target_link for each in rig.operations}) == 1


@on_the_rig
async def test_a_pool_that_failed_goes_when_the_template_is_mended(run, rig):
    rig.creation_fails_with = "there is no such image"
    rig.working.clear()
    await run.apply(run.pool("a"))
    run.start_operator()
    await run.until(lambda: rig.pools)
    [failed] = rig.pools.values()
    async with restarted(run) as again:
        rig.working.set()
        await again.until(lambda: failed.status.name == "ERROR")
        rig.creation_fails_with = None
        await created(again, run.pool("a", "new"))
        assert [each.config.image_type for each in rig.pools.values()] == ["NEW"]


@on_the_rig
async def test_a_pool_that_is_dropped_while_gke_creates_it_is_deleted(run, rig):
    kept, dropped = (run.pool(name, replicas=0, deletionPolicy="Delete") for name in "ab")
    await created(run, kept)
    rig.working.clear()
    await run.apply(kept, dropped)
    await run.until(lambda: len(rig.pools) == 2)
    async with restarted(run) as again:
        await again.apply(kept)
        again.start_operator()
        await again.until(lambda: again.resource().status.observed_generation == 3)
        rig.working.set()
        await again.reaches("Ready")
        assert len(rig.pools) == 1


@on_the_rig
async def test_a_deletion_that_ends_in_error_is_quoted_and_tried_again(run, rig):
    rig.patch(attempts, "_LONGEST_RETRY", 1)
    await created(run, run.pool("a", replicas=0))
    rig.deletion_fails_with = "the instance template is in use"
    await run.apply(run.pool("a", "new", replicas=0))
    assert "template is in use" in (await run.blocker("ProviderError")).message
    rig.deletion_fails_with = None
    await run.reaches("Ready")
    assert len(rig.pools) == 1


@on_the_rig
async def test_an_empty_pool_that_falls_into_error_later_is_kept(run, rig):
    scaling = {"minReplicas": 0, "maxReplicas": 2}
    await created(run, run.pool("a", replicas=0, autoscaling=scaling))
    [before] = rig.pools.values()
    before.status, polls = "ERROR", rig.calls["GetCluster"]
    await run.until(lambda: rig.calls["GetCluster"] > polls + 2)
    assert (rig.calls["DeleteNodePool"], list(rig.pools.values())) == (0, [before])


@on_the_rig
async def test_a_new_zone_is_a_new_pool_and_tokens_are_refreshed(run, rig):
    rig.token_lasts = 1
    await created(run, run.pool("a", replicas=3))
    [before] = rig.pools
    await run.apply(run.pool("a", zones=rig.zones))
    await run.reaches("Ready")
    assert [list(each.locations) for each in rig.pools.values()] == [list(rig.zones)]
    assert before not in rig.pools
    assert rig.compute.calls["token"] > 2


@on_the_rig
async def test_a_group_on_demand_is_named_as_its_value(run, rig):
    demand = {"onDemand": {"namespaces": [run.name]}, "autoscaling": {"maxReplicas": 2}}
    await created(run, run.pool("ml", **demand))
    selector = {names.PLACEMENT_GROUP_LABEL: "job", names.MACHINE_FAMILY_LABEL: "n2"}
    spec = {"nodeSelector": selector, "containers": [{"name": "a", "image": "a"}]}
    await run.admin.create(
        path(CORE, "pods", namespace=run.name), {"metadata": {"name": "a"}, "spec": spec}
    )
    await run.until(lambda: run.nodes() and run.resource().status.summary.pools == "2/2")
    assert rig.pools["job"].placement_policy.type_.name == "COMPACT"


@on_the_rig
async def test_autopilot_is_refused(run, rig):
    rig.cluster.autopilot = {"enabled": True}
    assert "is an Autopilot cluster" in await blocked(run, "InvalidSpec", run.pool("a"))


@on_the_rig
async def test_auto_provisioning_keeps_its_pools_and_its_job(run, rig):
    rig.cluster.autoscaling = {"enable_node_autoprovisioning": True}
    await rig.make_foreign_pool("nap", 0)
    rig.pools["nap"].autoscaling = {"autoprovisioned": True}
    message = await blocked(run, "InvalidSpec", run.pool("a", adopt=[{"name": "nap"}]))
    assert "nap belongs to node auto-provisioning" in message
    await run.apply(run.pool("a", onDemand={"namespaces": ["a"]}, autoscaling={"maxReplicas": 1}))
    await run.until(
        lambda: "onDemand: the cluster's" in run.resource().status.conditions[0].message
    )
    assert rig.writes == 0


@on_the_rig
async def test_a_successor_never_silently_loses_a_setting(run, rig):
    settings = {"serviceAccount": "nodes@p.example", "tags": ["web"], "bootDiskKmsKey": "s3cret"}
    await rig.make_foreign_pool(
        "old", 1, service_account="nodes@p.example", tags=["web"], boot_disk_kms_key="s3cret"
    )
    fields = {"replicas": 1, "adopt": [{"name": "old", "replace": True}]}
    message = await blocked(run, "AdoptionMismatch", run.pool("a", "new", **fields))
    assert (
        "config.config.bootDiskKmsKey, config.config.serviceAccount, config.config.tags" in message
    )
    assert ("s3cret" in message, rig.writes) == (False, 0)
    await run.apply(run.pool("a", "new", config={"config": settings}, **fields))
    await run.reaches("Ready")
    [successor] = rig.pools.values()
    assert (successor.name != "old", successor.config.boot_disk_kms_key) == (True, "s3cret")


@pytest.mark.parametrize(
    ("key", "words"),
    [
        (None, "may not use the operator's own cloud identity"),
        ({"type": "external_account", "credential_source": {"url": "s3cret"}}, "the only type"),
        (
            {"type": "service_account", "client_email": "a", "private_key": "s3cret"},
            "the only type",
        ),
    ],
)
def test_credentials_that_are_refused(key, words):
    stored = key and json.dumps(key).encode()
    with pytest.raises(UserError, match=words) as refusal:
        identity_of(Scope(namespace="a", name="a", api=None, trusted=False, credentials=stored))
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_is_read_as_windows_saves_it(encoding):
    identity = identity_from(json.dumps(KEY).encode(encoding))
    assert identity.credentials.service_account_email == KEY["client_email"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"config": {"config": {"serviceAcount": "x"}}}, 'no field named "serviceAcount"'),
        ({"config": {"config": {"spot": "maybe"}}}, "is not a GKE NodePool"),
        ({"config": {"config": {"machine_type": "x"}}}, "use the pool's machineType"),
        ({"config": {"initialNodeCount": 3}}, "use the pool's replicas"),
        ({"placement": {"type": "Compact"}}, "machine family e2"),
        (
            {"placement": {"type": "Compact"}, "machineType": "c3-x", "replicas": 1501},
            "at most 1500",
        ),
    ],
)
def test_a_pool_is_checked_against_the_proto(fields, words):
    with pytest.raises(UserError, match=words):
        validated(pool_set(pool("a") | fields, backend=example("gke")["spec"]["backend"]))


@on_the_rig
async def test_an_imported_cluster_is_adopted_with_no_node_replaced(run, rig):
    from nodepoolset.manifests.gke import adopting_set
    from tests.standins.gke import KEY

    taints = [{"key": "team", "value": "x", "effect": "NO_SCHEDULE"}]
    await rig.make_foreign_pool("web", 2, labels={"tier": "web"}, taints=taints, tags=["web"])
    (key := rig.sandbox.directory / "key.json").write_text(json.dumps(KEY))
    manifest, notes = await adopting_set(rig.backend["config"], key)
    [entry] = manifest["spec"]["nodePools"]
    assert (entry["replicas"], entry["labels"], rig.writes) == (2, {"tier": "web"}, 0)
    assert "terraform state rm" in notes[-1]
    await created(run, entry)
    assert (list(rig.pools), rig.made, len(run.nodes("web"))) == (["web"], 2, 2)


@on_the_rig
async def test_gke_s_own_gpu_taint_stays(run, rig):
    await created(run, run.pool("a", replicas=1))
    [made] = rig.pools.values()
    made.config.taints.append(
        {"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}
    )
    await run.apply(run.pool("a", replicas=1, taints=[{"key": "team", "effect": "NoSchedule"}]))
    await run.reaches("Ready")
    assert [taint.key for taint in made.config.taints] == ["nvidia.com/gpu", "team"]
