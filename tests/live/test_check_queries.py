"""A check's query, from its Secret on the real API server to a real Prometheus or an odd server."""

import gzip
import json
import math
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest
import trustme
from yarl import URL

from nodepoolset.controller import checks, outbound
from nodepoolset.rollout.model.actions import RunQuery
from nodepoolset.rollout.model.readings import Query
from nodepoolset.sandbox.control_plane import free_ports
from tests.support.prometheus import running_prometheus
from tests.support.site import Site

TOKEN = "s3cr3t/t0ken+value"
ONE = {"status": "success", "data": {"resultType": "scalar", "result": [1, "1"]}}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with running_prometheus(tmp_path_factory.mktemp("prometheus")) as url:
        yield url


@pytest.fixture(scope="module")
def ask(sandbox, client):
    site = Site(sandbox, client, "check-queries")

    def run(text="1", *, hosts=("127.0.0.1",), secret="prom", **keys):
        site.secret("prom", **{"url": "", "token": TOKEN, "ca.crt": ""} | keys)
        action = RunQuery(Query(secret, text), 7.0)
        reading = site.do(checks.run_query(site.api, site.name, hosts, action))
        assert reading.at == 7.0
        assert not (reading.error and reading.values)
        assert [part for part in ("127.0.0.1", "s3cr3t", "tenant") if part in reading.error] == []
        return reading

    yield run
    site.close()


@contextmanager
def server(body=ONE, status=200, headers=(), tls=None, hold=None):
    """Gives its URL, and the headers of the requests that it got."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.headers)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())
            if hold:
                hold.wait()

        def do_GET(self):
            self.do_POST()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        if tls:
            http.socket = tls.wrap_socket(http.socket, server_side=True)
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{http.server_port}/tenant-7", requests
        finally:
            if hold:
                hold.set()
            http.shutdown()


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("0.5 + 0.25", (0.75,)),
        ('vector(1) or label_replace(vector(2), "a", "&b=é", "", "")', (1, 2)),
        ("no_such_metric", ()),
        ("vector(-1) / 0", (-math.inf,)),
        ("vector(1) / 0", (math.inf,)),
    ],
)
def test_a_real_prometheus_gives_values(ask, prometheus, text, values):
    reading = ask(text, url=f"\ufeff{prometheus}/\r\n")
    assert (reading.values, reading.error) == (values, "")


def test_nan_stays_a_value(ask, prometheus):
    assert list(map(math.isnan, ask("vector(0) / 0", url=prometheus).values)) == [True]


@pytest.mark.parametrize(
    ("text", "suffix", "words"),
    [
        ("rate(up", "", "parse error: unclosed left parenthesis"),
        ("up[5m]", "", "returns a range vector"),
        ('"text"', "", "returns no number"),
        ("1", "/api/v1/query", "HTTP 404 with no query result"),
    ],
)
def test_a_real_prometheus_gives_no_value(ask, prometheus, text, suffix, words):
    assert words in ask(text, url=prometheus + suffix).error


def rejection(text):
    return {"status": "error", "errorType": "bad_data", "error": f"1:1: parse error: {text}"}


def vector(*series):
    return {"status": "success", "data": {"resultType": "vector", "result": series}}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"body": rejection(f"Bearer {TOKEN}"), "status": 400}, "rejects the query. Try"),
        ({"body": rejection(quote(TOKEN[:10], safe="")), "status": 400}, "rejects the query. Try"),
        ({"body": rejection("at 127.0.0.1"), "status": 400}, "rejects the query. Try"),
        ({"body": rejection("in /tenant-7"), "status": 400}, "rejects the query. Try"),
        ({"body": {"status": "error", "error": TOKEN}, "status": 503}, "an error (HTTP 503)"),
        ({"body": TOKEN.encode(), "status": 401}, "valid token"),
        ({"body": vector({"value": [1, TOKEN]})}, "no query result"),
        ({"body": vector(None)}, "no query result"),
        ({"body": b"[" * 100_000}, "no query result"),
        ({"body": vector({"histogram": [1, {}]})}, "returns a histogram"),
        ({"body": ONE | {"warnings": ["no answer from 127.0.0.1"]}}, "may be incomplete"),
        ({"body": b" " * 2**20 + json.dumps(ONE).encode()}, "larger than 1 MiB"),
        (
            {"body": gzip.compress(b" " * 2**22), "headers": [("Content-Encoding", "gzip")]},
            "is compressed",
        ),
    ],
)
def test_an_odd_reply_is_an_error_with_nothing_from_the_secret(ask, reply, words):
    with server(**reply) as (url, _):
        assert words in ask(url=url).error


def test_no_redirect_proxy_or_netrc_is_used(ask, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login a password b\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with server() as (other, misled), server(status=307, headers=[("Location", other)]) as first:
        url, requests = first
        monkeypatch.setenv("http_proxy", other)
        monkeypatch.setenv("no_proxy", "")
        assert "never followed" in ask(url=url, token=f"\ufeff{TOKEN}\n").error
        assert "never followed" in ask(url=url, token="").error
    assert ([each["Authorization"] for each in requests], misled) == ([f"Bearer {TOKEN}", None], [])


def test_a_reply_that_never_ends_times_out(ask, monkeypatch):
    monkeypatch.setattr(checks, "TIMEOUT", 0.3)
    with server(hold=threading.Event()) as (url, _):
        assert "no answer within" in ask(url=url).error


def test_a_private_ca(ask):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with server(tls=tls) as (url, requests):
        assert "TLS fails" in ask(url=url).error
        assert requests == []
        assert ask(url=url, **{"ca.crt": authority.cert_pem.bytes().decode()}).values == (1,)


def test_a_bad_secret_or_an_unlisted_host_sends_nothing(ask):
    with server() as (url, requests):
        for given, words in [
            ({"secret": "absent"}, "no Secret check-queries/absent"),
            ({"url": ""}, "has no key url"),
            ({"url": url.replace("http", "ftp")}, "is not valid"),
            ({"url": url.removeprefix("http://")}, "is not valid"),
            ({"url": f"{url}?a=b"}, "is not valid"),
            ({"url": "http://127.0.0.1:port"}, "is not valid"),
            ({"url": url.replace("//", "//a:s3cr3t@")}, "a user or a password"),
            ({"token": f"{TOKEN}\nHost: x"}, "not one word"),
            ({"ca.crt": "é"}, "PEM"),
            ({"ca.crt": TOKEN}, "PEM"),
            ({"hosts": ()}, "outboundHosts"),
            ({"hosts": ["localhost", "127.0.0.1:1"]}, "outboundHosts"),
        ]:
            assert words in ask(**{"url": url} | given).error, given
    assert requests == []


def test_a_prometheus_that_is_down(ask):
    assert "connection to the url" in ask(url=f"http://127.0.0.1:{free_ports(1)[0]}").error


@pytest.mark.parametrize(
    ("entry", "url", "allowed"),
    [
        ("prom.example", "https://PROM.example:9090/x", True),
        ("prom.example", "http://a.prom.example", False),
        ("prom.example:443", "https://prom.example", True),
        ("prom.example:443", "http://prom.example", False),
        ("*.prom.example", "http://a.b.prom.example", True),
        ("*.prom.example", "http://prom.example", False),
        ("*.prom.example", "http://aprom.example", False),
        ("*.prom.example", "http://a.prom.example.other.example", False),
        ("[::1]:9090", "http://[::1]:9090", True),
    ],
)
def test_which_hosts_an_entry_allows(entry, url, allowed):
    assert outbound.allows([entry], URL(url)) is allowed
