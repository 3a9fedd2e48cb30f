"""Nodes without a machine or a providerID on the sandbox, and sets that update them in place."""

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import CLOUD_LABEL
from nodepoolset.cluster.api import CORE, path
from tests.support.witness import is_ready


def add_nodes(site, count, **labels):
    """Returns their names once they are Ready. The site's name is their value of CLOUD_LABEL."""
    known = len(boot_ids(site))
    added = [f"{site.name}-metal-{known + index}" for index in range(count)]
    for name in added:
        own = {CLOUD_LABEL: site.name, names.HOSTNAME_LABEL: name}
        site.add(path(CORE, "nodes"), name, metadata={"labels": own | labels})
    site.wait_until(
        lambda: all(
            (found := node(site, name)) and is_ready(found) and not found["spec"].get("taints")
            for name in added
        )
    )
    return added


def node(site, name):
    return site.client.now["nodes"].get(name)


def node_info(site, field):
    return {
        name: each["status"]["nodeInfo"][field]
        for name, each in site.client.now["nodes"].items()
        if each["metadata"].get("labels", {}).get(CLOUD_LABEL) == site.name
    }


def boot_ids(site):
    return node_info(site, "bootID")


def versions_of(site, name):
    """The Node as each event of the watch showed it."""
    with site.client.changed:
        return [
            n for _, kind, key, n in site.client.history if (kind, key) == ("nodes", name) and n
        ]
