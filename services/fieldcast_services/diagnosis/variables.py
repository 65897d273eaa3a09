"""The `FIELDCAST_*` variables. A misspelt one is ignored everywhere else."""

import os
from difflib import get_close_matches
from pkgutil import resolve_name

from fieldcast.errors import InputError
from fieldcast.nwp.mirrors import ArchiveSettings
from fieldcast.nwp.models import MODELS
from fieldcast_services.runtime.settings import RuntimeSettings

GROUPS = (
    "fieldcast.backbones.machine:Hardware",
    "fieldcast.common.kafka:KafkaSettings",
    "fieldcast.stations.sources.iem:IemSettings",
    "fieldcast.store.connection:S3Settings",
    "fieldcast.terrain.copernicus:DemSettings",
    "fieldcast.common.web:WebSettings",
    "fieldcast_services.api.settings:ApiSettings",
    "fieldcast_services.runtime.settings:RuntimeSettings",
    "fieldcast_services.sinks.senslog:Settings",
    "fieldcast_services.sinks.webhook:Settings",
)


def known_variables() -> set[str]:
    """Return the name of every variable that some part of Fieldcast reads."""
    groups = [(group.model_config["env_prefix"], group.model_fields) for group in map(resolve_name, GROUPS)]
    groups += [(f"FIELDCAST_{model}_", ArchiveSettings.model_fields) for model in MODELS]
    return {"FIELDCAST_STORE", "FIELDCAST_REGIONS"} | {
        (prefix + name).upper() for prefix, names in groups for name in names
    }


def variables() -> str:
    """Every name must be one that is read."""
    known, given = known_variables(), {name for name in os.environ if name.startswith("FIELDCAST_")}
    faults = [
        f"Nothing reads {name}; did you mean {get_close_matches(name, known, n=1, cutoff=0)[0]}?"
        for name in sorted(given - known)
    ]
    if faults:
        raise InputError(" ".join(faults))
    RuntimeSettings.load()
    return f"{len(given)} set, all known"
