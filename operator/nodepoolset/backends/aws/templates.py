"""What a group would launch now, and whether an instance was launched from that."""

from dataclasses import dataclass
from typing import NamedTuple

from nodepoolset.backends.aws.clients import Clients
from nodepoolset.backends.aws.errors import Rejected
from nodepoolset.backends.aws.groups import ScalingGroup, TemplateRef
from nodepoolset.backends.protocol import Json


class Version(NamedTuple):
    template_id: str
    name: str
    number: str
    instance_choice: str | Json | None = None
    """Its instance type, or the attributes by which AWS chooses one."""

    def __str__(self) -> str:
        return f"{self.name}:{self.number}"


@dataclass(frozen=True, slots=True)
class Target:
    choices: tuple[tuple[str | None, Version], ...]
    """Each instance type that the group launches, or None for any, with its template."""

    @property
    def revision(self) -> str:
        return "+".join(sorted({str(version) for _, version in self.choices}))

    def revision_of(self, source: TemplateRef | None, instance_type: str | None) -> str:
        """The group's revision if it could launch this instance now, and otherwise another."""
        if source is None:
            return "no launch template"
        same = [
            kind
            for kind, version in self.choices
            if (version.template_id, version.number) == (source.id, source.version)
        ]
        if None in same or instance_type in same:
            return self.revision
        label = f"{source.name or source.id}:{source.version}"
        if same:
            return f"{label} as {instance_type}"
        # A template that was deleted and made again has the same name, and counts from 1 again.
        return f"{source.id}:{source.version}" if label == self.revision else label


class MissingTemplate(Exception):
    @property
    def refusal(self) -> str:
        return f"Its launch template {self} does not exist. Give it another"


async def target_of(clients: Clients, group: ScalingGroup, base: TemplateRef) -> Target:
    wanted = [(each.instance_type, each.template or base) for each in group.overrides]
    wanted = wanted or [(None, base)]
    versions = {ref: await _resolve(clients, ref) for ref in {ref for _, ref in wanted}}
    return Target(tuple((kind, versions[ref]) for kind, ref in wanted))


async def _resolve(clients: Clients, ref: TemplateRef) -> Version:
    """Turns $Latest and $Default into a number, and checks that the version exists."""
    which = {"LaunchTemplateId": ref.id} if ref.id else {"LaunchTemplateName": ref.name}
    try:
        reply = await clients.read(
            "ec2", "describe_launch_template_versions", Versions=[ref.version], **which
        )
    except Rejected as error:
        if not error.code.startswith("InvalidLaunchTemplate"):
            raise
        reply = {}
    if not reply.get("LaunchTemplateVersions"):
        raise MissingTemplate(f"{ref.name or ref.id}:{ref.version}")
    found = reply["LaunchTemplateVersions"][0]
    number = str(found["VersionNumber"])
    data = found.get("LaunchTemplateData", {})
    choice = data.get("InstanceType") or data.get("InstanceRequirements")
    return Version(found["LaunchTemplateId"], found["LaunchTemplateName"], number, choice)
