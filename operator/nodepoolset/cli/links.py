"""A set's links to others, which are its `after` and its SurgeQuota, as `status` shows them."""

from collections.abc import Iterator

from pydantic import Field

from nodepoolset.api.base import Model
from nodepoolset.api.resource import Stored
from nodepoolset.cli.gate_lines import Line
from nodepoolset.rollout.model.amounts import amounts_in_words
from nodepoolset.rollout.model.quota import used_by
from nodepoolset.rollout.model.text import counted, quoted

INVALID_AFTER = "InvalidAfter"
QUOTA_UNAVAILABLE = "SurgeQuotaUnavailable"


class _After(Model):
    name: str
    namespace: str | None = None
    soak: str | None = None
    matching: list[str] | None = None


class _Policy(Model):
    surge_quota: str | None = None


class _Links(Model):
    after: list[_After] = Field(default_factory=list)
    node_pool_update_policy: _Policy = Field(default_factory=_Policy)


class LinkedSet(Stored):
    """It reads only the links of the spec, so a spec that is invalid or newer still shows."""

    spec: _Links = Field(default_factory=_Links)

    @property
    def leaders(self) -> list[str]:
        return [f"{a.namespace or self.metadata.namespace}/{a.name}" for a in self.spec.after]

    @property
    def quota(self) -> str | None:
        return self.spec.node_pool_update_policy.surge_quota

    def message_of(self, condition: str) -> str:
        """It is empty if the set lacks that condition."""
        found = (each.message for each in self.status.conditions if each.type == condition)
        return quoted(next(found, ""), 1000)


def lines_of_links(linked: LinkedSet) -> Iterator[Line]:
    for key, after in zip(linked.leaders, linked.spec.after, strict=True):
        soak = f", with a soak of {after.soak}" if after.soak else ""
        matching = f", matching {', '.join(after.matching)}" if after.matching else ""
        yield Line(f"After {key}{soak}{matching}", "dim")
    if linked.quota:
        yield Line(f"SurgeQuota {linked.quota}: {_share(linked)}", "dim")
    for message in filter(None, map(linked.message_of, (INVALID_AFTER, QUOTA_UNAVAILABLE))):
        yield Line(message, "yellow")


def _share(linked: LinkedSet) -> str:
    record = linked.status.surge_quota
    shares = record.pools if record and record.name == linked.quota else []
    used, wants = +used_by(shares), sum(share.wants for share in shares)
    holds = f"holds {amounts_in_words(used) or 'nothing'}"
    return f"{holds}, and waits for {counted(wants, 'machine')}" if wants else holds
