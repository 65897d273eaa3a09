"""docs/deploying.md and the runbook's restore, typed as they stand, on a real API server that runs no pods."""

import json
import shutil
from base64 import b64decode

import pytest

from infra.checks.cluster import api_server
from infra.checks.manifests import K8S
from tests.manual.pages import runs
from tests.manual.terminal import Terminal

FILES = {"kafka-password.txt": "a-password", "access-key.txt": "a-key", "secret-key.txt": "a-secret"}


@pytest.fixture
def terminal(tmp_path, certificates, monkeypatch):
    """In a checkout, with kubectl set up for an empty cluster."""
    shutil.copytree(K8S, tmp_path / "k8s")
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    with api_server(tmp_path / "cluster", certificates) as config:
        monkeypatch.setenv("KUBECONFIG", str(config))
        monkeypatch.setenv("KUBECACHEDIR", str(config.parent))
        yield Terminal(tmp_path)


def listed(terminal, kind):
    items = json.loads(terminal.type(f"kubectl get {kind} --namespace fieldcast --output json"))["items"]
    return {item["metadata"]["name"]: item for item in items}


@runs(
    copy="deploying.md: cp -r",
    secrets="deploying.md: create secret",
    apply="deploying.md: -k k8s/overlays/mine",
    restore="runbook.md: delete deployment",
)
def test_an_own_overlay_is_applied_and_applied_again_after_a_restore(terminal, copy, secrets, apply, restore):
    for block in (copy, secrets, apply):
        terminal.run(block)
    before, stored = listed(terminal, "deployments"), listed(terminal, "secrets")

    # tests/manual runs the copy.
    terminal.run(restore, {"rclone": ": rclone"})

    after = listed(terminal, "deployments")
    assert before.keys() == after.keys() >= {"monitor", "publisher"}
    assert all(before[name]["metadata"]["uid"] != after[name]["metadata"]["uid"] for name in before)
    variables = after["publisher"]["spec"]["template"]["spec"]["containers"][0]["env"]
    sources = [each["valueFrom"]["secretKeyRef"] for each in variables if "secretKeyRef" in each.get("valueFrom", {})]
    given = {b64decode(stored[each["name"]]["data"][each["key"]]) for each in sources if each["name"] in stored}
    assert given >= {text.encode() for text in FILES.values()}


@runs(secrets="deploying.md: create secret", apply="deploying.md: -k k8s/overlays/dev")
def test_the_dev_overlay_is_applied(terminal, secrets, apply):
    terminal.run(secrets)
    terminal.run(apply)

    assert listed(terminal, "statefulsets").keys() == {"kafka", "s3"}
