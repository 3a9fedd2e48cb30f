"""A simulated provider's record of a group that someone else defines."""

from dataclasses import dataclass, field, replace

from nodepoolset.rollout.model.provider import Existing, Group


@dataclass(slots=True)
class ExistingGroup:
    state: Existing = field(default_factory=Existing)
    claimed_for: str | None = None

    def seen(self, group: Group, listed_by: str | None) -> Group | None:
        """None if the set neither lists it nor has claimed it."""
        if (pool := self.claimed_for or listed_by) is None:
            return None
        return replace(
            group, pool=pool, existing=replace(self.state, claimed=bool(self.claimed_for))
        )

    def set_changed(self, changed: bool) -> None:
        self.state = replace(self.state, changed=changed and self.state.fixed_size is None)
