"""Overlays as a user would render them."""

import json
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from infra.stack import REPOSITORY

K8S = REPOSITORY / "k8s"
OVERLAYS, COMPONENTS = (sorted(path.name for path in (K8S / kind).iterdir()) for kind in ("overlays", "components"))
NAME = "app.kubernetes.io/name"


def output(*command, **options):
    """Return what a program prints. If it fails, so does the check, with all that it said."""
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def render(overlay, components=(), settings=None, regions=()):
    """Return an overlay's objects, with components, further settings, and region files in place of its own."""
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        literals = [f"{name}={value}" for name, value in (settings or {}).items()]
        maps = [{"name": "settings", "behavior": "merge", "literals": literals}]
        if regions:
            texts = {file.name: (folder / file.name).write_text(file.read_text()) for file in regions}
            maps.append({"name": "regions", "behavior": "replace", "files": list(texts)})
        kustomization = {
            "namespace": "fieldcast",
            "resources": [os.path.relpath(K8S / "overlays" / overlay, folder)],
            "components": [os.path.relpath(K8S / "components" / each, folder) for each in components],
            "configMapGenerator": maps,
        }
        (folder / "kustomization.yaml").write_text(json.dumps(kustomization))
        return list(yaml.safe_load_all(output("kubectl", "kustomize", folder)))


def of_kind(objects, *kinds):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] in kinds}


def controllers(objects):
    """Return whatever makes pods."""
    return of_kind(objects, "Deployment", "StatefulSet", "Job")


def selects(selector, labels):
    wanted = {key: [value] for key, value in selector.get("matchLabels", {}).items()}
    for expression in selector.get("matchExpressions", []):
        assert expression["operator"] == "In"
        wanted[expression["key"]] = expression["values"]
    return all(labels.get(key) in values for key, values in wanted.items())
