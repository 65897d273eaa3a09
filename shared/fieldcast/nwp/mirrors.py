"""The hosts that have a model's files, and which to ask first."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from threading import Lock
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat
from pydantic_settings import NoDecode, SettingsConfigDict

from fieldcast.common import web
from fieldcast.common.environment import Environment
from fieldcast.errors import SourceUnavailableError
from fieldcast.nwp.models import MODELS


class OfflineError(SourceUnavailableError):
    """No mirror takes a connection."""


def _split(given: Any) -> Any:
    return given.replace(",", " ").split() if isinstance(given, str) else given


def _template(template: str) -> str:
    run = datetime(2024, 1, 1, tzinfo=UTC)
    with suppress(KeyError, IndexError, ValueError, AttributeError):
        if len({template.format(run=time, lead=lead) for time in (run, run + timedelta(1)) for lead in (1, 2)}) == 4:
            return template
    raise ValueError(f"'{template}' must name the run and the lead, like {MODELS['hrrr'].keys(run)[0]}")


class ArchiveSettings(Environment):
    """Read from `FIELDCAST_GFS_*` or `FIELDCAST_HRRR_*`. Lists are separated by commas or spaces."""

    mirrors: Annotated[list[str], NoDecode, BeforeValidator(_split)] = []
    keys: Annotated[list[Annotated[str, AfterValidator(_template)]], NoDecode, BeforeValidator(_split)] = []
    connections: int
    late_lead_wait_s: NonNegativeFloat = 600
    """How long to wait for a lead of a run that is only now arriving."""


def archive_settings(source: str) -> ArchiveSettings:
    """Return a model's settings."""

    class OfThisModel(ArchiveSettings):
        model_config = SettingsConfigDict(env_prefix=f"FIELDCAST_{source.upper()}_")
        connections: int = Field(default=MODELS[source].connections, ge=1, le=64)

    return OfThisModel.load()


class Mirrors:
    """Where one run's files may be. A host that fails is asked last, and one that cannot be reached is not asked."""

    def __init__(self, source: str, init_time: datetime, settings: ArchiveSettings, *, lasting_only: bool) -> None:
        model, age = MODELS[source], datetime.now(UTC) - init_time
        keeping = [base for base, days in model.mirrors.items() if not days or (age.days < days and not lasting_only)]
        self.bases = [base.rstrip("/") for base in settings.mirrors or keeping]
        self.keys = settings.keys or model.keys(init_time)
        self._source, self._init_time = source, init_time
        self._failures: Counter[str] = Counter()
        self._unreachable: dict[str, web.UnreachableError] = {}
        self._lock = Lock()

    def urls(self, lead: int) -> list[str]:
        """Return the addresses to try for a lead, best first."""
        with self._lock:
            bases = sorted(
                (base for base in self.bases if base not in self._unreachable), key=self._failures.__getitem__
            )
        return [self._url(base, key, lead) for base in bases for key in self.keys]

    def report(self, url: str, lead: int, error: web.WebError) -> None:
        """Take note of a failure. Raises `OfflineError` when it turns out that no mirror can be reached."""
        base = next(base for base in self.bases for key in self.keys if url == self._url(base, key, lead))
        with self._lock:
            self._failures[base] += not isinstance(error, web.NotFoundError)
            if isinstance(error, web.UnreachableError) and base not in self._unreachable:
                # All at once: where packets vanish, asking in turn would cost a timeout for each mirror.
                with ThreadPoolExecutor() as pool:
                    found = zip(self.bases, pool.map(self._connect, self.bases), strict=True)
                    self._unreachable = {base: failure for base, failure in found if failure}
            if len(self._unreachable) == len(set(self.bases)):
                raise OfflineError(
                    f"No {self._source.upper()} archive can be reached: {self._unreachable[self.bases[0]]}. Check the "
                    "network and any proxy (HTTPS_PROXY). To work without one, put GRIB2 files in a folder and add "
                    'path = "FOLDER" under [forecast] in the region file.'
                )

    def _url(self, base: str, key: str, lead: int) -> str:
        return f"{base}/{key.format(run=self._init_time, lead=lead).lstrip('/')}"

    def _connect(self, base: str) -> web.UnreachableError | None:
        try:
            web.size(self._url(base, self.keys[0], 0))
        except web.WebError as error:
            return error if isinstance(error, web.UnreachableError) else None
        return None
