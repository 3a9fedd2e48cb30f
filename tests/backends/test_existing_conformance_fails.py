"""The conformance suite's part for existing groups catches a backend that breaks the protocol."""

import secrets
from dataclasses import replace

import pytest

from nodepoolset.backends import registry
from nodepoolset.backends.fake.backend import FakeBackend
from nodepoolset.backends.fake.resources import CLAIM_ANNOTATION, GROUPS
from nodepoolset.conformance import ExistingConformance

pytestmark = pytest.mark.long


class Rewriting(FakeBackend):
    async def observe(self):
        inventory = await super().observe()
        return replace(inventory, groups=tuple(map(self.rewrite, inventory.groups)))


class CallsEveryMachineCurrent(Rewriting):
    def rewrite(self, group):
        machines = tuple(replace(each, revision=group.revision) for each in group.machines)
        return replace(group, machines=machines)


class HidesAFixedSize(Rewriting):
    def rewrite(self, group):
        return replace(group, existing=replace(group.existing, fixed_size=None))


class TakesAnyGroup(FakeBackend):
    async def claim(self, group, pool):
        marks = {"labels": self._owner, "annotations": {CLAIM_ANNOTATION: "{}"}}
        await self._api.merge(f"{GROUPS}/{group}", {"metadata": marks})
        await super().claim(group, pool)


class IgnoresTokens(FakeBackend):
    async def grow(self, group, zone, tokens):
        await super().grow(group, zone, [secrets.token_hex(5) for _ in tokens])


class ChangesTheTemplate(FakeBackend):
    async def grow(self, group, zone, tokens):
        await self._api.merge(f"{GROUPS}/{group}", {"spec": {"bootDiskSizeGB": 50}})
        await super().grow(group, zone, tokens)


class RemovesTheFirstMachine(FakeBackend):
    first = None

    async def remove(self, group, machine):
        self.first = self.first or (await self.observe()).groups[0].machines[0]
        await super().remove(group, self.first)


class ForgetsTheRecord(FakeBackend):
    async def restore(self, group, *, release):
        marks = {"annotations": {CLAIM_ANNOTATION: "{}"}}
        await self._api.merge(f"{GROUPS}/{group}", {"metadata": marks})


class RestoresByScalingIn(FakeBackend):
    async def restore(self, group, *, release):
        await self._api.merge(f"{GROUPS}/{group}", {"spec": {"size": {"max": 2}}})


class NeverReleases(FakeBackend):
    async def restore(self, group, *, release):
        await super().restore(group, release=False)


CAUGHT_BY = {
    CallsEveryMachineCurrent: ("each_machine_keeps_the_revision_it_was_built_from", "wrong revis"),
    HidesAFixedSize: ("a_group_of_fixed_size_replaces_a_removed_machine", "fixed_size must be"),
    TakesAnyGroup: ("only_one_set_claims_an_existing_group", "a second set claimed"),
    IgnoresTokens: ("growth_past_the_maximum_can_be_repeated", "one machine per token"),
    ChangesTheTemplate: ("growth_past_the_maximum_can_be_repeated", "not ours to change"),
    RemovesTheFirstMachine: ("one_machine_is_removed_below_the_minimum", "the wrong machine"),
    ForgetsTheRecord: ("a_new_instance_restores_the_settings", "was not restored"),
    RestoresByScalingIn: ("restoring_removes_no_machine", "restore shrank the group"),
    NeverReleases: ("a_group_that_is_no_longer_listed_is_released", "was not released"),
}


@pytest.mark.parametrize("broken", CAUGHT_BY)
def test_a_broken_backend_fails(broken, make_rig, monkeypatch):
    monkeypatch.setattr(registry, "load", lambda name: broken)
    test, message = CAUGHT_BY[broken]
    with pytest.raises(AssertionError, match=message):
        getattr(ExistingConformance(), f"test_{test}")(make_rig("fake"))
