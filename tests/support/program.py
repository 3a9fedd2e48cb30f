"""Runs `kubectl-nps` as a user does."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PLUGIN = Path(sys.executable).with_name("kubectl-nps")


def nps(*arguments, stdin="", **variables):
    env = os.environ | {"KUBECONFIG": os.devnull, "COLUMNS": "200"} | variables
    result = subprocess.run(
        [PLUGIN, *arguments], input=stdin, env=env, capture_output=True, text=True, check=False
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result
