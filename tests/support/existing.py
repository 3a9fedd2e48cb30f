"""A simulated set whose groups someone else defines, and a referee for it."""

import copy
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from nodepoolset.api import names
from nodepoolset.api.resource import NodePoolSet
from nodepoolset.rollout.model.actions import DeleteGroup, EnsureGroup, Grow, Remove
from nodepoolset.rollout.model.provider import Bounds, Existing, GroupSpec, Template
from tests.support.referee import Referee
from tests.support.scene import Scene

_NOT_OURS = ("image", "zones", "autoscaling", "placement")
_REFILLS_AFTER = 20


class ExistingReferee(Referee):
    def __init__(self, world):
        super().__init__(world)
        self.replaced_twice = Counter()
        """By pool, the machines that died on their way in or out, which the provider refilled."""

    def _recent_limits(self, name):
        follows = any(p.name == name and p.replicas is None for p in self._given_pools())
        for size, *amounts in super()._recent_limits(name):
            yield size, *amounts
            if follows and self.replaced_twice[name]:
                yield size + self.replaced_twice[name], *amounts

    def _given_pools(self):
        return self.world.resource.spec.node_pools if self.replaced_twice else ()

    @contextmanager
    def judging(self, action):
        assert not isinstance(action, EnsureGroup | DeleteGroup), "the group is not ours"
        if isinstance(action, Grow | Remove):
            group = self.world.cloud.existing[action.group]
            assert group.claimed_for, f"group {action.group} is not claimed"
            assert isinstance(action, Remove) or group.state.fixed_size is None
        with super().judging(action):
            yield

    def _pools_between_revisions(self, instances):
        """The group's owner launches the new template too, so only our machines count."""
        groups, ours = self.world.cloud.groups, {each.token for each in self.grown}
        old = [e for e in instances if e.machine.revision != groups[e.group].revision]
        new = (e for e in instances if e not in old and e.machine.token in ours)
        if self.last_accident > 0:  # a lost machine is replaced with no slot
            return set()
        mixed = {groups[each.group].pool for each in old} & {groups[e.group].pool for e in new}
        return mixed - self._scaled_up()

    def _scaled_up(self):
        """Growth needs no slot, and an existing group launches only its latest template."""
        first = {pool.name: pool.replicas for pool in self.specs[0][1].node_pools}
        later = (pool for _, spec in self.specs for pool in spec.node_pools)
        return {pool.name for pool in later if pool.replicas > first.get(pool.name, 0)}


class ExistingScene(Scene):
    """It takes a manifest in the usual form, and plays the owner who puts that in the groups.

    With `sized`, pools keep their `replicas`. With `per_zone`, each zone has a group. With `fixed`,
    the provider replaces the machines of each pool that has no surge.
    """

    make_referee = ExistingReferee

    def __init__(self, beside=None, *, sized=False, per_zone=False, fixed=False):
        super().__init__(beside)
        self.sized, self.per_zone, self.fixed = sized, per_zone, fixed
        self.usual_spec = None
        self._tokens = count()

    def apply(self, manifest):
        form = copy.deepcopy(manifest)
        self.usual_spec = NodePoolSet.model_validate(manifest).spec
        for pool in form["spec"]["nodePools"]:
            rolling = pool.get("updateStrategy", {}).get("rollingUpdate", {})
            plain = "autoscaling" not in pool and "type" not in pool.get("updateStrategy", {})
            fixed = self.fixed and plain and rolling.get("maxSurge") == 0
            if "existing" not in pool:
                pool["existing"] = self._define(pool, fixed=fixed)
            if fixed or "autoscaling" in pool or not self.sized:
                pool.pop("replicas", None)
            for field in _NOT_OURS:
                pool.pop(field, None)
        super().apply(form)
        self.manifest = copy.deepcopy(manifest)

    def judged_spec(self):
        return self.usual_spec

    def _define(self, pool, *, fixed):
        name, zones, scaling = pool["name"], pool.get("zones", ["zone-a"]), pool.get("autoscaling")
        split = self.per_zone and not scaling
        groups = {f"{name}-{zone}": [zone] for zone in zones} if split else {name: zones}
        machines = [zones[number % len(zones)] for number in range(pool["replicas"])]
        for group, own in groups.items():
            spec = GroupSpec(
                name=group,
                pool=name,
                revision=pool["image"],
                template=Template(image=pool["image"]),
                labels={"owner": name},
                taints=frozenset(),
                zones=tuple(own),
            )
            is_new = group not in self.cloud.groups
            defined, first = self.cloud.define(spec), [zone for zone in machines if zone in own]
            if is_new:
                limits = scaling and Bounds(scaling["minReplicas"], scaling["maxReplicas"])
                size = len(first) if fixed else None
                defined.state = Existing(limits=limits, fixed_size=size, why_fixed="it is fixed")
                for zone in first:
                    self.launch(group, zone)
        return list(groups)

    def launch(self, group, zone="zone-a"):
        """As the group's owner or an autoscaler would."""
        self.cloud.grow(group, zone, f"own{next(self._tokens)}")

    def kill_machine(self, name):
        """The provider refills its group, as an Auto Scaling group and a MachineSet do."""
        owner = self.owner_of(name)
        lost = owner.cloud.instances.get(name)
        super().kill_machine(name)
        refilled_at_once = lost and owner.cloud.existing[lost.group].state.fixed_size is not None
        if lost and lost.machine.state != "Deleting" and not refilled_at_once:
            for pool in owner.status.pools:
                if any(ticket.machine == name for ticket in pool.ledger.tickets):
                    owner.referee.replaced_twice[pool.name] += 1
            self.agenda.after(_REFILLS_AFTER, lambda: owner.refill(lost.group, lost.machine.zone))

    def refill(self, group, zone):
        self.referee.note_autoscaling(self.cloud.groups[group].pool)
        self.launch(group, zone)

    def change_group(self, name, **state):
        group = self.cloud.existing[name]
        group.state = replace(group.state, **state)
        self.cloud.define(self.cloud.groups[name])

    def as_autoscaled(self, group):
        return replace(group, bounds=group.existing.limits)

    def keep_replacing(self):
        """The provider of a group with a fixed size tries again after a refusal."""
        for name, each in list(self.cloud.instances.items()):
            if each.machine.problem and self.cloud.existing[each.group].state.fixed_size:
                self.cloud.destroy(name)
        self.agenda.after(30, self.keep_replacing)

    def pool_of(self, node):
        return node.labels.get("owner")

    def size(self, pool):
        groups = {name for name, group in self.cloud.groups.items() if group.pool == pool}
        own = (each.machine for each in self.cloud.instances.values() if each.group in groups)
        return sum(machine.state != "Deleting" and not machine.problem for machine in own)

    def claimed(self):
        return {name for name, group in self.cloud.existing.items() if group.claimed_for}

    def changed(self):
        return {name for name, group in self.cloud.existing.items() if group.state.changed}

    def check_at_rest(self):
        assert self.is_ready()
        assert self.marks_left() == []
        assert self.changed() == set()
        undisturbed = max(self.referee.last_accident, self.referee.last_wipe) < 0
        for pool, given in zip(
            self.usual_spec.node_pools, self.resource.spec.node_pools, strict=True
        ):
            if pool.name in self.resource.skipped:
                continue
            assert set(self.images(pool.name)) <= {pool.image}
            if scaling := pool.autoscaling:
                assert self.size(pool.name) <= scaling.max_replicas
            elif undisturbed or given.replicas is not None:
                assert [node.ready for node in self.nodes(pool.name)] == [True] * pool.replicas
            revisions = {node.labels[names.REVISION_LABEL] for node in self.nodes(pool.name)}
            assert revisions <= {self.pool(pool.name).revision}
