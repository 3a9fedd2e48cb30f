"""An EKS endpoint: it checks each token as the IAM authenticator does, and relays to a sandbox."""

import base64
import ssl
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

import aiohttp
import trustme
import yaml
from aiohttp import web

from tests.standins.aws_account import CLUSTER
from tests.standins.aws_api import KEY
from tests.standins.aws_wire import is_presigned


def url_in(token):
    """Go's RawURLEncoding refuses padding."""
    prefix, _, encoded = token.partition(".")
    assert (prefix, "=" in encoded) == ("k8s-aws-v1", False)
    return base64.urlsafe_b64decode(encoded + "==").decode()


def is_valid(token, cluster=CLUSTER):
    url = url_in(token)
    query = dict(parse_qsl(urlsplit(url).query))
    return (
        query["Action"] == "GetCallerIdentity"
        and int(query["X-Amz-Expires"]) <= 900
        and query["X-Amz-Security-Token"] == KEY["SessionToken"]
        and is_presigned(url, KEY["SecretAccessKey"], {"x-k8s-aws-id": cluster})
    )


@asynccontextmanager
async def eks_endpoint(kubeconfig, requests):
    """Yields the cluster as DescribeCluster gives it, and appends each method to `requests`."""
    config = yaml.safe_load(kubeconfig.read_text())
    cluster, bearer = config["clusters"][0]["cluster"], config["users"][0]["user"]["token"]
    ca = base64.b64decode(cluster["certificate-authority-data"]).decode()
    to_sandbox = aiohttp.TCPConnector(ssl=ssl.create_default_context(cadata=ca), limit=0)

    async def relay(request):
        if not is_valid(request.headers["Authorization"].removeprefix("Bearer ")):
            return web.Response(status=401)
        requests.append(request.method)
        headers = {"Authorization": f"Bearer {bearer}", "Content-Type": request.content_type}
        url, body = cluster["server"] + request.raw_path, await request.read()
        async with session.request(request.method, url, data=body or None, headers=headers) as got:
            reply = web.StreamResponse(status=got.status)
            reply.content_type = got.content_type
            with suppress(ConnectionError, aiohttp.ClientError):
                await reply.prepare(request)
                async for chunk in got.content.iter_any():
                    await reply.write(chunk)
            return reply

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", relay)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    async with aiohttp.ClientSession(connector=to_sandbox) as session:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
        try:
            data = base64.b64encode(authority.cert_pem.bytes()).decode()
            endpoint = f"https://127.0.0.1:{runner.addresses[0][1]}"
            yield {"name": CLUSTER, "endpoint": endpoint, "certificateAuthority": {"data": data}}
        finally:
            await runner.cleanup()
