"""The AWS backend's settings and credentials, its token for EKS, and import aws."""

import asyncio
import json
import traceback

import pytest
import yaml
from botocore.credentials import Credentials
from botocore.session import Session
from typer.testing import CliRunner

from nodepoolset.backends.aws import eks
from nodepoolset.backends.aws.backend import AwsBackend
from nodepoolset.backends.aws.credentials import key_from
from nodepoolset.backends.protocol import Failed
from nodepoolset.cli.plugin import app
from nodepoolset.errors import UserError
from nodepoolset.manifests.aws import rolling_set
from nodepoolset.manifests.checks import check
from tests.standins.aws_api import KEY
from tests.standins.aws_eks import is_valid, url_in
from tests.support.aws_calls import CONFIG, context_of, on_the_bench, poll
from tests.support.rigs import example

EKS = {"endpoint": "https://127.0.0.1:1", "certificateAuthority": {"data": "Y2E="}}
WHERE = {"region": "us-east-1", "cluster": "prod"}


@pytest.mark.parametrize(
    ("config", "pool", "mistake"),
    [
        ({"region": "us-east-1.example.com/"}, {}, "spec.backend.config.region:"),
        ({"endpoint": "https://127.0.0.1"}, {}, "config.endpoint: is not a known field"),
        ({"cluster": "a\r\nb"}, {}, "spec.backend.config.cluster:"),
        ({}, {"existing": None}, "nodePools[0].existing: backend aws creates no groups"),
        ({}, {"existing": ["arn:aws:autoscaling"]}, "use the name, and not the ARN"),
    ],
)
def test_a_mistake_names_its_field(config, pool, mistake):
    manifest = example("aws")
    assert check(manifest).mistakes == []
    manifest["spec"]["backend"]["config"] |= config
    manifest["spec"]["nodePools"][0] |= {"replicas": 1} | pool
    assert mistake in " ".join(check(manifest).mistakes)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("document", [KEY, {"AccessKey": KEY}, {"Credentials": KEY}])
def test_a_key_is_read_as_the_aws_cli_prints_it(document, encoding):
    key = key_from((json.dumps(document, indent=4) + "\r\n").encode(encoding), "field")
    assert (key.id, key.secret, key.session) == tuple(KEY.values())
    assert KEY["SecretAccessKey"] not in repr(key)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\x00s3cr3t",
        b"[default]\ncredential_process = s3cr3t",
        json.dumps(KEY | {"SessionToken": "s3cr3t\nmore"}).encode(),
        json.dumps(KEY | {"AccessKeyId": ""}).encode(),
    ],
)
def test_anything_else_is_refused_and_not_quoted(content):
    with pytest.raises(UserError, match="credentialsSecretRef: it holds no JSON") as raised:
        AwsBackend(context_of(credentials=content, trusted=True), CONFIG)
    assert "s3cr3t" not in "".join(traceback.format_exception(raised.value))


@on_the_bench
async def test_a_secret_supplies_no_endpoint(bench):
    bench.account.define("web", 1)
    more = {"endpoint_url": "http://127.0.0.1:1", "region": "eu-west-1", "RoleArn": "arn:other"}
    bench.start("web", credentials=json.dumps(KEY | more).encode())
    assert (await bench.seen()).name == "web"


@on_the_bench
async def test_a_rejected_key_is_not_quoted(bench):
    bench.start("web", credentials=json.dumps(KEY | {"AccessKeyId": "AKIAWRONG"}).encode())
    with pytest.raises(Failed, match="does not accept the credentials") as raised:
        await poll(bench.backend)
    assert KEY["SessionToken"] not in "".join(traceback.format_exception(raised.value))


@on_the_bench
async def test_only_a_trusted_namespace_has_the_operator_s_identity(bench):
    bench.account.define("web", 1)
    with pytest.raises(UserError, match="trustedNamespaces"):
        bench.start("web", credentials=None)
    with pytest.raises(UserError, match="trustedNamespaces"):
        await AwsBackend.find_cluster(context_of(credentials=None), CONFIG)
    bench.start("web", credentials=None, trusted=True)
    bench.patch(Session, "get_credentials", lambda _: None)
    with pytest.raises(Failed, match="has no AWS identity"):
        await bench.seen()
    bench.patch(Session, "get_credentials", lambda _: Credentials(*KEY.values()))
    assert (await bench.seen()).name == "web"


@on_the_bench
async def test_the_token_for_eks_is_signed_for_that_cluster_and_renewed(bench):
    with pytest.raises(Failed, match=r"config\.cluster: there is no EKS cluster prod"):
        await AwsBackend.find_cluster(context_of(), CONFIG)
    bench.aws.eks_cluster = EKS
    access = await AwsBackend.find_cluster(context_of(), CONFIG)
    assert access == await AwsBackend.find_cluster(context_of(), CONFIG)
    assert (access.server, access.ca) == (EKS["endpoint"], "ca")
    bench.patch(eks, "RENEW_AFTER", 0.2)
    token = await access.token()
    assert url_in(token).startswith(bench.aws.url)
    assert (is_valid(token), is_valid(token, "another")) == (True, False)
    async with asyncio.timeout(10):
        while await access.token() == token:
            await asyncio.sleep(0.05)
    assert set(bench.aws.calls) == {"eks:DescribeCluster"}


@pytest.fixture
def case(tmp_path):
    """The key file."""
    (tmp_path / "key.json").write_text(json.dumps(KEY))
    return tmp_path / "key.json"


@on_the_bench
async def test_import_prints_a_paused_set_of_the_groups_that_can_be_rolled(bench, case):
    long = "eksctl-prod-nodegroup-ng-1-NodeGroup-1ABCDEFGHIJK"
    await bench.claimed()
    for name in ("batch", "Batch", "123", f"{long}L", f"{long}M", "%%"):
        bench.account.define(name, 1)
    bench.account.define("managed", 1, tags={"eks:nodegroup-name": "a"})
    bench.account.define("stranger", 1, Tags=[])
    bench.aws.eks_cluster, writes = EKS, bench.aws.writes
    arguments = ["import", "aws", "--region=us-east-1", "--cluster=prod", f"--key-file={case}"]
    result = await asyncio.to_thread(CliRunner().invoke, app, arguments)
    manifest = yaml.safe_load(result.stdout)
    spec = manifest["spec"]
    assert (check(manifest).mistakes, spec["paused"], bench.aws.writes) == ([], True, writes)
    pools = {pool["existing"][0]: pool["name"] for pool in spec["nodePools"]}
    assert (len(pools), pools["batch"], spec["backend"]["config"]) == (6, "batch", WHERE)
    assert "Group managed is left out. It belongs to an EKS managed" in result.stderr
    assert "Group web is left out. It belongs to NodePoolSet ops/prod." in result.stderr


@on_the_bench
async def test_import_leaves_out_groups_with_no_workers_or_no_template(bench, case):
    for role in ("node", "bastion", "master", "control-plane"):
        bench.account.define(role, 1, tags={f"k8s.io/role/{role}": "1"})
    bench.account.define("orphan", 1)
    del bench.account.templates[bench.account.template_of("orphan").id]
    manifest, notes = await rolling_set(WHERE, case)
    assert manifest["spec"]["nodePools"] == [{"name": "node", "existing": ["node"]}]
    assert "Group bastion is left out. Its tag k8s.io/role/bastion" in notes[0]
    assert "Group orphan is left out. Its launch template" in notes[3]


@on_the_bench
async def test_import_says_what_to_fix(bench, case):
    with pytest.raises(UserError, match="--region"):
        await rolling_set(WHERE | {"region": "US East"}, case)
    with pytest.raises(UserError, match=r"has the tag kubernetes\.io/cluster/prod"):
        await rolling_set(WHERE, case)
    bench.account.define("warm", 1, WarmPoolConfiguration={"MinSize": 0})
    with pytest.raises(UserError, match="No group can be rolled:\n  Group warm"):
        await rolling_set(WHERE, case)
    bench.account.define("web", 1)
    manifest, notes = await rolling_set(WHERE, case)
    assert manifest["spec"]["backend"]["config"]["access"] == "InCluster"
    assert "no EKS cluster" in notes[1]
    bench.patch(Session, "get_credentials", lambda _: None)
    with pytest.raises(UserError, match="no AWS credentials"):
        await rolling_set(WHERE, None)
