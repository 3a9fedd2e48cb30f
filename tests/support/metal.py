"""Nodes without a machine or a providerID on the sandbox, and sets that update them in place."""

from nodepoolset.api import names
from nodepoolset.backends.fake.resources import CLOUD_LABEL
from nodepoolset.cluster.api import CORE, path
from tests.support.hooks import env_of
from tests.support.manifests import pool, pool_set
from tests.support.site import has_rollout_marks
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


def in_place_set(site, job, *, spec=None, **in_place):
    """Its pool a selects all of the site's nodes."""
    strategy = {"type": "InPlace", "inPlace": {"job": job, **in_place}}
    config = {"selector": {"matchLabels": {CLOUD_LABEL: site.name}}}
    only = pool("a", None, strategy=strategy, config=config)
    return pool_set(only, backend={"name": "nodes"}, **(spec or {}))


def create(site, manifest):
    site.apply(manifest)
    finish(site)
    site.start_watching()


def finish(site):
    site.wait_for_phase("Ready")
    site.wait_until(lambda: site.node_names() == boot_ids(site).keys())
    site.wait_until(lambda: not any(map(has_rollout_marks, site.nodes())))


def story_of(site, name):
    """What the watches showed of the node and its Jobs, in the API server's order."""
    with site.client.changed:
        events = sorted((each for each in site.client.history if each[3]), key=lambda e: e[0])
    story, jobs, cordoned, boot_id = [], set(), False, ""
    for _, kind, key, item in events:
        if kind == "jobs" and key.startswith(f"{site.name}/"):
            if item["metadata"]["uid"] not in jobs and env_of(item).get("NODE_NAME") == name:
                jobs.add(item["metadata"]["uid"])
                story.append("job")
        elif (kind, key) == ("nodes", name):
            now = item["spec"].get("unschedulable", False), item["status"]["nodeInfo"]["bootID"]
            story += ["reboot"] * (boot_id not in ("", now[1]))
            story += ["cordon" if now[0] else "uncordon"] * (cordoned != now[0])
            cordoned, boot_id = now
    return " ".join(story)
