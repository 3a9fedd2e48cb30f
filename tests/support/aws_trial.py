"""The random rollout for AWS, where the owner changes the image and the group outlives the set."""

from dataclasses import replace

from nodepoolset.api import names
from nodepoolset.cluster.api import OURS, path
from tests.standins.aws_account import serving, tags_of
from tests.support.provider_trial import Trial, draw

_IMAGES = ["old", "new", "broken"]


class AwsTrial(Trial):
    async def play(self):
        rig, (first, _) = self.rig, draw(self.seed)
        await rig.define_group("web", first.replicas, zones=rig.zones, MinSize=2, MaxSize=4)
        self._started = {vm.provider_id for vm in rig.our_vms()}
        rig.account.template_of("web").images = _IMAGES
        self._use_image("old")
        before = await rig.definition_of("web")
        await super().play()
        after = await rig.definition_of("web")
        assert (after.limits, after.settings) == (before.limits, before.settings)

    def _use_image(self, image):
        account = self.rig.account
        version = str(_IMAGES.index(image) + 1)
        account.change("web", LaunchTemplate=account.template_of("web").ref(version))

    async def _apply(self, wish):
        self._remember(replace(wish, autoscaled=False))
        self._use_image(wish.image)
        amounts = {"maxSurge": wish.surge, "maxUnavailable": wish.unavailable}
        fields = {"replicas": wish.replicas, "updateStrategy": {"rollingUpdate": amounts}}
        await self.run.apply({"name": "a", "existing": ["web"], **fields})

    async def _settle(self):
        run, account, wish = self.run, self.rig.account, self.wishes[-1]

        def at_rest():
            web = account.groups["web"]
            images = [account.servers[each["InstanceId"]].image for each in serving(web)]
            restored = "nodepoolset.dev/owner-protects" not in tags_of(web)
            complete = images == [wish.image] * wish.replicas == [wish.image] * len(run.nodes())
            return complete and restored and run.is_in("Ready")

        await self._wait(at_rest)
        assert [name for name, n in run.nodes().items() if n.unschedulable or not n.ready] == []

    async def _delete_the_set(self):
        run, machines = self.run, len(self.rig.our_vms())
        await run.admin.delete(path(OURS, names.PLURAL, run.name, namespace=run.name))
        await self._wait(lambda: run.resource() is None)
        assert len(self.rig.our_vms()) == machines
