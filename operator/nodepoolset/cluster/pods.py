"""Reads the pods of one node, as they are now."""

from http import HTTPStatus

from nodepoolset.cluster.api import CORE, Api, Json, path, tolerating

_CHEAP_TO_SCAN = 500


async def pods_on(api: Api, node: str, *, among: int) -> list[Json]:
    """`among` is about how many pods the cluster has.

    Before Kubernetes 1.31, or on an old etcd, a consistent list decodes every one of them. The
    server's cache has an index by node, and is as good once it has reached the present version.
    With no pod changing and no progress reports from etcd it may not, which costs 3 s.
    """
    at, selector = path(CORE, "pods"), f"spec.nodeName={node}"
    if among > _CHEAP_TO_SCAN:
        present = await api.get(path(CORE, "pods", namespace="kube-system"), limit=1)
        with tolerating(HTTPStatus.GATEWAY_TIMEOUT):  # the cache did not get there in time
            found = await api.get(
                at,
                fieldSelector=selector,
                resourceVersion=present["metadata"]["resourceVersion"],
                resourceVersionMatch="NotOlderThan",
            )
            return list(found["items"])
    return await api.items(at, fieldSelector=selector)
