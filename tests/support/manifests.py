"""Builders of NodePoolSet manifests, shared by the simulated tests and the live ones."""


def pool(name, replicas=2, *, surge=None, unavailable=None, strategy=None, **fields):
    rolling = {"maxSurge": surge, "maxUnavailable": unavailable}
    strategy = dict(strategy or {})
    if rolling := {key: value for key, value in rolling.items() if value is not None}:
        strategy["rollingUpdate"] = rolling
    if strategy:
        fields["updateStrategy"] = strategy
    size = {} if replicas is None else {"replicas": replicas}
    return {"name": name, **size, "image": "v1", **fields}


def pool_set(*pools, at_once=0, total_surge=None, deadline="15m", name="prod", **fields):
    policy = {"maximumConcurrentNodePoolUpdate": at_once, "progressDeadline": deadline}
    if total_surge is not None:
        policy["maxTotalSurge"] = total_surge
    return {
        "apiVersion": "nodepoolset.dev/v1alpha1",
        "kind": "NodePoolSet",
        "metadata": {"name": name},
        "spec": {
            "backend": {"name": "fake"},
            "nodePoolUpdatePolicy": policy,
            "nodePools": [pool(each) if isinstance(each, str) else each for each in pools],
            **fields,
        },
    }


def change_pools(manifest, **fields):
    """Sets each field on every pool, or with a dict by pool name, on those that it names."""
    pools = {each["name"]: each for each in manifest["spec"]["nodePools"]}
    for field, value in fields.items():
        by_pool = isinstance(value, dict) and value and value.keys() <= pools.keys()
        for name, each in (value if by_pool else dict.fromkeys(pools, value)).items():
            pools[name][field] = each
    return manifest
