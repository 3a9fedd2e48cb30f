"""What only EC2 knows of an instance: the token that launched it, and whether it still runs."""

from collections.abc import Collection
from typing import Literal

from pydantic import AliasPath, Field

from nodepoolset.backends.aws.clients import Clients
from nodepoolset.backends.aws.groups import Reply, Tags, TemplateRef

TOKEN_PREFIX = "nodepoolset-"
_VALUES_PER_FILTER = 200


class Ec2Instance(Reply):
    id: str = Field(alias="InstanceId")
    client_token: str = ""
    state: str = Field(validation_alias=AliasPath("State", "Name"))
    tags: Tags = Field(default_factory=dict)

    @property
    def token(self) -> str | None:
        ours = self.client_token.startswith(TOKEN_PREFIX)
        return self.client_token.removeprefix(TOKEN_PREFIX) if ours else None

    @property
    def has_ended(self) -> bool:
        return self.state in ("shutting-down", "terminated")

    @property
    def template(self) -> TemplateRef | None:
        template_id = self.tags.get("aws:ec2launchtemplate:id")
        version = self.tags.get("aws:ec2launchtemplate:version")
        if not (template_id and version):
            return None
        return TemplateRef.model_validate({"LaunchTemplateId": template_id, "Version": version})


async def instances_with(
    clients: Clients, field: Literal["instance-id", "client-token"], values: Collection[str]
) -> list[Ec2Instance]:
    """Uses a filter, because InstanceIds fails the whole call for one ID that EC2 lacks."""
    found, ordered = [], sorted(values)
    for at in range(0, len(ordered), _VALUES_PER_FILTER):
        filters = [{"Name": field, "Values": ordered[at : at + _VALUES_PER_FILTER]}]
        reply = await clients.read_all("ec2", "describe_instances", Filters=filters)
        found += [each for launch in reply.get("Reservations", ()) for each in launch["Instances"]]
    return [Ec2Instance.model_validate(each) for each in found]
