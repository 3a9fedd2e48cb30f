"""The topology controller, for the MachineDeployments of a Cluster that has a ClusterClass.

The class is built in: it has the strategy OnDelete, and one variable, the image.
"""

from tests.standins.cluster_api_controllers import GROUP, name_of

MANAGER = "capi-topology"
ENTRY_LABEL = f"topology.{GROUP}/deployment-name"


async def apply_as(api, manager, at, body):
    """A server-side apply that takes each of its fields back, and leaves all others alone."""
    query = {"fieldManager": manager, "force": "true"}
    return await api._call("PATCH", at, body, "application/apply-patch+yaml", query)


def entries_of(cluster):
    return cluster["spec"].get("topology", {}).get("workers", {}).get("machineDeployments", [])


def deployment_name(entry):
    """Upstream ends it with random characters."""
    return f"prod-{entry}-x7k2p"


class Topology:
    def __init__(self, rig):
        self.rig = rig
        self._templates = {}

    async def reconcile(self):
        cluster = await self.rig.api.find(self.rig.path("clusters", "prod"))
        for entry in entries_of(cluster) if cluster else ():
            await self._apply(cluster, entry)

    async def _template_for(self, entry):
        """Each change makes a template with a new name, even a change back."""
        [image] = [each["value"] for each in entry["variables"]["overrides"]]
        images = self._templates.setdefault(entry["name"], [])
        if images[-1:] != [image]:
            await self.rig.make_template(f"{entry['name']}-{len(images) + 1}", ami={"id": image})
            images.append(image)
        return f"{entry['name']}-{len(images)}"

    async def _apply(self, cluster, entry):
        name = deployment_name(entry["name"])
        body = self.rig.manifest(name, await self._template_for(entry), entry.get("replicas"))
        labels = {f"{GROUP}/cluster-name": name_of(cluster), f"topology.{GROUP}/owned": ""}
        labels[ENTRY_LABEL] = entry["name"]
        spec = body["spec"]
        body["metadata"]["labels"] = spec["selector"]["matchLabels"] = labels
        spec["template"]["metadata"]["labels"] = labels
        spec["template"]["spec"]["version"] = cluster["spec"]["topology"]["version"]
        await apply_as(self.rig.api, MANAGER, self.rig.path("machinedeployments", name), body)
