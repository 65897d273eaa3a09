"""What a kubelet, or Compose, would start."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from infra.checks.manifests import controllers, of_kind


@dataclass
class Workload:
    name: str
    image: str
    command: list[str] | None
    """In place of the image's entry point."""
    arguments: list[str]
    variables: dict[str, str]
    mounts: dict[str, dict[str, str] | Path | None]
    """By path: files by name, a folder of the host, or None for scratch space."""
    read_only: bool
    grace_s: int
    user: str | None = None
    memory_bytes: int | None = None
    probes: dict[str, dict] = field(default_factory=dict)
    ports: dict[str, int] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    post_start: list[str] | None = None


def from_kubernetes(objects, secrets):
    """Return the workloads by name. `secrets` has the values of each Secret that exists."""
    data = {name: each.get("data", {}) for name, each in of_kind(objects, "ConfigMap").items()}
    return {name: _pod(name, each["spec"]["template"], data, secrets) for name, each in controllers(objects).items()}


def from_compose(config):
    """Return the workloads of `docker compose config`."""
    return {
        name: Workload(
            name=name,
            image=service["image"],
            command=service.get("entrypoint"),
            arguments=service["command"] or [],
            variables=service["environment"],
            mounts=dict.fromkeys(service.get("tmpfs", []))
            | {volume["target"]: Path(volume["source"]) for volume in service.get("volumes", [])},
            read_only=service.get("read_only", False),
            grace_s=int(service.get("stop_grace_period", "10s").removesuffix("s")),
            probes={"readiness": {"exec": service["healthcheck"]["test"][1:]}} if "healthcheck" in service else {},
            ports={"published": service["ports"][0]["target"]} if "ports" in service else {},
        )
        for name, service in config["services"].items()
    }


def _pod(name, template, config_maps, secrets):
    pod = template["spec"]
    (container,), identity = pod["containers"], pod["securityContext"]
    variables = {}
    for source in container.get("envFrom", []):
        variables |= config_maps[source["configMapRef"]["name"]]
    for variable in container.get("env", []):
        if "value" in variable:
            variables[variable["name"]] = variable["value"]
        elif (ref := variable["valueFrom"]["secretKeyRef"])["name"] in secrets or not ref.get("optional"):
            variables[variable["name"]] = secrets[ref["name"]][ref["key"]]
    volumes = {volume["name"]: _files(volume, config_maps, secrets) for volume in pod["volumes"]}
    words = [*container.get("command", []), *container.get("args", [])]
    assert not any(re.search(r"\$[$(]", word) for word in words), "a kubelet would expand this, and this check does not"
    return Workload(
        name=name,
        image=container["image"],
        command=container.get("command"),
        arguments=container.get("args", []),
        variables=variables,
        mounts={mount["mountPath"]: volumes.get(mount["name"]) for mount in container["volumeMounts"]},
        read_only=container["securityContext"]["readOnlyRootFilesystem"],
        grace_s=pod.get("terminationGracePeriodSeconds", 30),
        user=f"{identity['runAsUser']}:{identity['runAsGroup']}",
        memory_bytes=_bytes(container["resources"]["limits"]["memory"]),
        probes={key.removesuffix("Probe"): probe for key, probe in container.items() if key.endswith("Probe")},
        ports={port["name"]: port["containerPort"] for port in container.get("ports", [])},
        labels=template["metadata"]["labels"],
        post_start=container.get("lifecycle", {}).get("postStart", {}).get("exec", {}).get("command"),
    )


def _files(volume, config_maps, secrets):
    if "configMap" in volume:
        return config_maps[volume["configMap"]["name"]]
    if secret := volume.get("secret"):
        return secrets.get(secret["secretName"], {}) if secret.get("optional") else secrets[secret["secretName"]]
    return None


def _bytes(quantity):
    return int(quantity[:-2]) * {"Mi": 2**20, "Gi": 2**30}[quantity[-2:]]
