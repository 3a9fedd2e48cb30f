"""Helpers for the benchmarks that use a real control plane."""

import statistics
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from nodepoolset.sandbox.sandbox import Sandbox
from tests.support.client import Client
from tests.support.replica import samples

FLAGS = ("--listen=127.0.0.1:0", "--lease=default/bench")


@contextmanager
def new_sandbox(*, operator=False, **options):
    with (
        tempfile.TemporaryDirectory() as folder,
        Sandbox(Path(folder), operator=operator, **options) as box,
    ):
        yield box


@contextmanager
def watched_sandbox(**options):
    with new_sandbox(**options) as sandbox, closing(Client(sandbox.kubeconfig)) as client:
        yield sandbox, client


def writes_of(sandbox, operator):
    """Counts the operator's API writes, including evictions but not Lease renewals."""
    requests = samples(sandbox, operator, "nodepoolset_api_requests_total")
    assert requests
    return sum(each.value for each in requests if each.labels["method"] != "GET")


def spread(figures):
    return f"{statistics.median(figures):.1f} ({min(figures):.1f} to {max(figures):.1f})"


def say(text):
    print(time.strftime("%H:%M:%S"), text, flush=True)
