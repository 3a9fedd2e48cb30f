"""validate, and how files are read."""

import json
import subprocess
import sys

import pytest
import yaml

from nodepoolset.errors import UserError
from nodepoolset.manifests.bundle import read_bundle
from nodepoolset.manifests.checks import check
from tests.live.test_crd import ACCEPTED, REFUSED
from tests.support.manifests import pool, pool_set
from tests.support.program import PLUGIN, ROOT, nps

CLEAN = """\
apiVersion: nodepoolset.dev/v1alpha1
kind: NodePoolSet
metadata:
  name: prod
spec:
  backend: {name: fake}
  version: "1.30"
  nodePools:
  - {name: a, replicas: 2, updateStrategy: {rollingUpdate: {maxSurge: 2}}}
  - {name: b, replicas: 2, updateStrategy: {rollingUpdate: {maxSurge: 2}}}
"""
HEAD = CLEAN.partition("  - ")[0]
AS_SAVED = {
    "comments": "# é\n" + CLEAN.replace("prod", "prod  # ours"),
    "blank keys": CLEAN.replace("  nodePools:", "  rolloutToken:\n  paused: ~\n  nodePools:"),
    "several documents": f"---\nkind: ConfigMap\n---\n---\n{CLEAN}...\n",
    "another kind's odd keys": f"kind: Grid\nat: {{x: 0, y: 0}}\nversion: 1.5\n---\n{CLEAN}",
    "a list": json.dumps({"kind": "List", "items": [yaml.safe_load(CLEAN)]}),
    "anchors": HEAD + "  - &a {name: a, replicas: 2, updateStrategy: {rollingUpdate: "
    "{maxSurge: 2}}}\n  - {<<: *a, name: b}\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "a byte order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "JSON with tabs": json.dumps(yaml.safe_load(CLEAN), indent="\t"),
}
BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{f'*{old}, ' * 9}]\n" for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)
UNREADABLE = {
    "a duplicate key": (CLEAN + "  version: '1'\n", "line 11: the key version appears twice"),
    "an unquoted version": (CLEAN.replace('"1.30"', "1.30"), 'line 7: .*write "1.30"'),
    "a boolean key": (CLEAN + "  on: a\n", 'line 11: .*write "on"'),
    "a null key": (CLEAN + "  null: a\n", 'line 11: .*write "null"'),
    "an empty number": (CLEAN + '  a: !!int ""\n', "does not fit its tag"),
    "a long hexadecimal number": (f"{CLEAN}  a: 0x{'f' * 9000}\n", "line 11: .*1,000 digits"),
    "a long octal key": (f"{CLEAN}  ? 0{'7' * 9000}\n  : a\n", "line 11: .*1,000 digits"),
    "a long decimal number": (f"{CLEAN}  a: {'9' * 9000}\n", "line 11: .*1,000 digits"),
    "a huge float": (f"{CLEAN}  a: !!float {'1:' * 900}1\n", "does not fit its tag"),
    "a password": ("password: !s3cret\n", r"line 1: [^!]*\(a value that starts with ! must"),
    "a tab": (CLEAN.replace("  name", "\tname"), "line 4: it is not valid YAML"),
    "nothing": ("# empty\n", "no document with kind: NodePoolSet"),
    "Latin-1": (("# é\n" + CLEAN).encode("latin-1"), "save it as UTF-8"),
    "a tag": ("a: !!python/name:os.system ''", "line 1: it is not valid YAML"),
    "bytes": ("a: !!binary YQ==", "line 1: it is not valid YAML"),
    "too large": ("#" * 2**21 + "\n" + CLEAN, "limit of 2 MiB"),
    "too deep": ("[" * 51 + "]" * 51, "limit of 50 levels"),
    "far too deep": ("[" * 100_000, "nesting depth|limit of 50 levels"),
    "an alias bomb": (BOMB, "limit of 200,000 values"),
    "a loop": ("&a [*a]", "limit of 200,000 values"),
}
WINDOW = {"schedule": "0 2 * * sat", "duration": "4h"}


def with_window(**fields):
    return pool_set("a", nodePoolUpdatePolicy={"maintenanceWindows": [WINDOW | fields]})


MISTAKES = {
    "spec.nodePools[0].replica: is not a known field; did you mean replicas?": pool_set(
        pool("a", replica=1)
    ),
    "spec.nodePools[0].replicas": pool_set(pool("a", "2")),
    "spec.nodePools[0].config.alocatable": pool_set(pool("a", config={"alocatable": {}})),
    "spec.nodePools[0].dependsOn": pool_set(pool("a", dependsOn=["b"]), "b"),
    "spec.nodePools[0].zones: a is listed twice": pool_set(pool("a", zones=["a", "a"])),
    "spec.backend.config.project": pool_set("a", backend={"name": "gke"}),
    "spec.backend.name": pool_set("a", backend={"name": "gek"}),
    "metadata.labels: team": pool_set("a") | {"metadata": {"name": "a", "labels": {"team": "a b"}}},
    "must be at most 253 characters": pool_set("a")
    | {"metadata": {"name": "a", "labels": {f"{'a' * 263}/k": "v"}}},
    "metadata.name": pool_set("a", name="Prod"),
    "kind: must be NodePoolSet": pool_set("a") | {"kind": "NodepoolSet"},
    "maintenanceWindows[0].timeZone": with_window(timeZone="Europe/Berln"),
    "maintenanceWindows[0].schedule": with_window(schedule="0 0 30 2 *"),
}


@pytest.fixture
def read(tmp_path):
    def checked(content):
        (tmp_path / "set").write_bytes(content.encode() if isinstance(content, str) else content)
        return [checked for _, checked in read_bundle([str(tmp_path / "set")]).sets]

    return checked


@pytest.mark.parametrize("content", AS_SAVED.values(), ids=AS_SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    [clean] = read(CLEAN)
    assert clean.resource.spec.version == "1.30"
    assert read(content) == [clean]


@pytest.mark.parametrize(("content", "words"), UNREADABLE.values(), ids=UNREADABLE)
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, words):
    with pytest.raises(UserError, match=words):
        read(content)


@pytest.mark.parametrize(("words", "manifest"), MISTAKES.items(), ids=MISTAKES)
def test_a_mistake_is_named_by_its_path(words, manifest):
    assert words in "\n".join(check(manifest).mistakes)


@pytest.mark.parametrize(
    ("word", "is_text"),
    [*((word, False) for word in ("y", "12e34", "0o17", "0X1F", ".inf")), ("10:30", True)],
)
def test_bare_words_have_the_type_that_kubectl_gives_them(read, word, is_text):
    [checked] = read(f"{CLEAN}  rolloutToken: {word}\n")
    assert (not checked.mistakes) == is_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("token", ["a\U0001f600b", r"\ud83d\ude00", "\\\U0001f600", "é/\u2028"])
def test_json_escapes_are_read_as_json_defines_them(read, token, encoding):
    [checked] = read(json.dumps(pool_set("a", rolloutToken=token)).encode(encoding))
    assert checked.resource.spec.rollout_token == token


@pytest.mark.parametrize(
    ("written", "token"),
    [(r"'\uD83D\ude00'", r"\uD83D\ude00"), (r"\ud83d", r"\ud83d"), (r'"\ud83d!"', "\ufffd!")],
)
def test_only_a_whole_escape_in_double_quotes_is_an_emoji(read, written, token):
    [checked] = read(f"{CLEAN}  rolloutToken: {written}\n")
    assert checked.resource.spec.rollout_token == token


@pytest.mark.parametrize("place", ["top", "metadata", "spec", "pool", "config"])
def test_of_very_many_unknown_keys_only_the_first_are_named(place):
    manifest = pool_set(pool("a", config={}))
    [entry] = manifest["spec"]["nodePools"]
    places = {"top": manifest, "pool": entry, "config": entry["config"]} | manifest
    places[place].update({f"key{n}": 1 for n in range(60_000)})
    *named, rest = check(manifest).mistakes
    assert (len(named), "key0: is not a known field" in named[0]) == (20, True)
    assert rest.startswith("and 59980 more")


def test_a_set_with_items_is_not_taken_for_a_list(read):
    [checked] = read(f"{CLEAN}items: []\n")
    assert checked.mistakes == ["items: is not a known field; remove it"]


def test_it_judges_as_the_api_server_does():
    assert [name for name, (each, _) in REFUSED.items() if not check(each).mistakes] == []
    refused = {name: check(each).mistakes for name, each in ACCEPTED.items()}
    assert {name: mistakes for name, mistakes in refused.items() if mistakes} == {}


def test_the_examples_are_valid():
    files = [f for f in ROOT.glob("examples/**/*.yaml") if "\nkind: NodePoolSet" in f.read_text()]
    assert len(files) >= 10
    sets = [each for file in files for _, each in read_bundle([str(file)]).sets]
    assert [mistake for each in sets for mistake in each.mistakes] == []


def test_the_command_s_output_and_exit_codes():
    assert nps("validate", "-f", "-", stdin=CLEAN).stdout == "NodePoolSet prod is valid\n"
    wrong = CLEAN.replace("nodePools", '"node\\e[2JPools"')
    result = nps("validate", "-", stdin=wrong)
    assert (result.returncode, result.stdout, "\x1b" in result.stderr) == (1, "", False)
    [found] = json.loads(nps("validate", "-", "-ojson", stdin=wrong).stdout)["sets"]
    assert (found["name"], found["valid"]) == ("prod", False)
    assert "No such file" in nps("validate", "absent.yaml").stderr
    assert nps("validate").returncode == 2


def test_help_loads_none_of_the_heavy_libraries():
    command = [sys.executable, "-X", "importtime", PLUGIN, "plan", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert loaded & {"typer", "kopf", "kubernetes", "aiohttp", "google"} == {"typer"}


def test_a_missing_size_names_its_pool():
    manifest = pool_set("a", pool("b", None, config={"allocatable": {}}), pool("c", 1))
    [mistake] = check(manifest).mistakes
    assert mistake.startswith("spec.nodePools[1]: replicas is required")


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"config": None}, "config.selector"),
        ({"config": {"selector": {}}}, "config.selector"),
        ({"config": {"selector": {"rack": "a"}}}, "config.selector.rack"),
        ({"replicas": 3}, "replicas"),
        ({"updateStrategy": {"type": "InPlace"}}, "updateStrategy.inPlace.job"),
        ({"updateStrategy": {"type": "BlueGreen"}}, "updateStrategy.type"),
    ],
)
def test_a_mistake_in_an_in_place_pool_names_its_field(change, field):
    manifest = list(yaml.safe_load_all((ROOT / "examples/in-place/sandbox.yaml").read_text()))[-1]
    assert check(manifest).mistakes == []
    pools = manifest["spec"]["nodePools"]
    pools[0] = {key: value for key, value in (pools[0] | change).items() if value is not None}
    [mistake] = check(manifest).mistakes
    assert mistake.startswith(f"spec.nodePools[0].{field}: ")


def test_a_folder_is_read_as_kubectl_reads_it_and_a_cycle_in_it_is_named(tmp_path):
    def save(file, name, leader):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(json.dumps(pool_set("a", name=name, after=[{"name": leader}])))

    save("one.yaml", "one", "two")
    save("deeper/two.json", "two", "one")
    (tmp_path / "notes.txt").write_text("{")
    assert nps("validate", str(tmp_path)).stdout == "NodePoolSet one is valid\n"
    result = nps("validate", "-R", str(tmp_path))
    assert (result.returncode, result.stderr.count("spec.after[0]: ")) == (1, 2)
    assert "deeper/two.json" in result.stderr


def test_a_surge_quota_is_checked():
    quota = (ROOT / "examples/fleet/quota.yaml").read_text()
    assert nps("validate", "-", stdin=quota).stdout == "SurgeQuota us-central1 is valid\n"
    result = nps("validate", "-", stdin=quota.replace('"12"', "plenty"))
    assert (result.returncode, "spec.limits.cpu" in result.stderr) == (1, True)
