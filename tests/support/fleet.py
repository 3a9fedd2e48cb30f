"""SurgeQuotas and waves in a simulated world, and a judge for them."""

import copy
import random
from collections import Counter

from nodepoolset.api.quota import QuotaStatus, SurgeQuota
from nodepoolset.rollout.model.actions import CreateJob, EnsureGroup
from tests.support.singles import SURGING

QUOTA = "region"


def put_quota(world, *, namespaces=("default",), **limits):
    """Creates the quota, already open, or changes its spec."""
    before = world.fleet.quotas.get(QUOTA)
    spec = {"limits": limits, "namespaces": list(namespaces)}
    status = before.status if before else QuotaStatus(grants_from=world.agenda.now)
    quota = {"metadata": {"name": QUOTA}, "spec": spec, "status": status}
    world.fleet.put_quota(SurgeQuota.model_validate(quota))


def on_quota(manifest):
    manifest["spec"]["nodePoolUpdatePolicy"]["surgeQuota"] = QUOTA
    return manifest


def extra_machines(world):
    """By set: the machines that the provider has, beyond those that its pools may have anyway."""
    return Counter(
        {each: (each.referee.machines() - each.referee.sizes).total() for each in world.sets}
    )


def check_quota(world):
    """After the operator has added a surge machine."""
    if not (quota := world.fleet.quotas.get(QUOTA)):
        return
    limits, extra = quota.spec.limits, extra_machines(world)
    counted = (each for each in world.sets if each.resource and each.referee.knows_its_surge())
    used = {each: extra[each] - each.referee.unseen_growth().total() for each in counted}
    if "machines" in limits:
        assert sum(used.values()) <= int(limits["machines"]), "the SurgeQuota was passed"
    if "cpu" in limits:
        cpus = sum(count * each.cloud.cpus for each, count in used.items())
        assert cpus <= int(limits["cpu"]), "the SurgeQuota was passed"


def draw_fleet(seed, chance):
    dice = random.Random(f"fleet-{seed}")
    if dice.random() >= chance:
        return None
    return {
        "limits": dice.choice([{"machines": 1}, {"machines": 2}, {"cpu": 9}, {"cpu": 20}, None]),
        "soak": dice.choice([None, "0s", "3m"]),
        "lag": dice.choice([0.02, 0.5, 10]),
    }


def join_fleet(world, drawn):
    """Each set follows the one before it, which gets an empty pool of the same name for that."""
    world.fleet.lag = drawn["lag"]
    if drawn["limits"]:
        put_quota(world, **drawn["limits"])
    for number, each in enumerate(world.sets):
        if drawn["limits"]:
            each.apply(on_quota(each.manifest))
        if drawn["soak"] and number:
            each.edit(after=[{"name": f"set-{number - 1}", "soak": drawn["soak"]}])


def with_a_shared_pool(manifests, drawn):
    """Every set has a pool of this name, because a set follows another pool by pool."""
    for manifest in manifests if drawn and drawn["soak"] else ():
        pools = manifest["spec"]["nodePools"]
        shared = {"name": "shared", "replicas": 0, "image": "v1"}
        if pools[0]["updateStrategy"].get("drain", {}).get("surgeSingleReplicas"):
            shared["updateStrategy"] = copy.deepcopy(SURGING)
        pools.append(shared)
    return manifests


def check_order(world, action):
    """Before a side effect: no pool gets an image that the set before it has never had."""
    if isinstance(action, EnsureGroup) and action.spec.template:
        name, image = action.spec.pool, action.spec.template.image
    elif isinstance(action, CreateJob) and action.updates:
        name, image = action.env["POOL"], action.env["IMAGE"]
    else:
        return
    for after in world.resource.spec.after or () if name == "shared" and image != "v1" else ():
        [leader] = (each for each in world.sets if each.resource.metadata.name == after.name)
        ran = [e.templates[name].image for e in leader.store.history.values()]
        if leader.resource.current and leader.phases()[name] == "Ready":  # history lags behind
            ran += [each.image for each in leader.resource.spec.node_pools if each.name == name]
        assert image in ran, f"{name} rolled to {image} before {after.name}"


def waits_for_another_set(world):
    """A soak ends by itself."""
    waits = (pool.waiting_for for pool in world.status.pools)
    return any(wait.startswith("set default/") and " to soak " not in wait for wait in waits)


def follow_fleet_advice(world):
    """Raises a quota that is too small or is held, and gives every set the same image at last."""
    blockers = (b for each in world.sets for pool in each.status.pools for b in pool.blockers)
    quota = world.fleet.quotas.get(QUOTA)
    too_small = any("SurgeQuota" in b.message or b.reason == "GangTooLarge" for b in blockers)
    if quota and too_small and quota.spec.limits != {"machines": "100"}:
        put_quota(world, machines=100)
        return True
    if any("to have the same" in p.waiting_for for each in world.sets for p in each.status.pools):
        for each in world.sets:
            each.update(image={"shared": "last"})
        return True
    return False
