"""The polls and runs that a long-lived process has to do. The source services and `fieldcast run` share this."""

import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from structlog.contextvars import bound_contextvars

from fieldcast.errors import StoreUnavailableError
from fieldcast.issuing.retention import prune_maps
from fieldcast.region import Region
from fieldcast_schemas.base import Message
from fieldcast_schemas.messages import PollDue
from fieldcast_services.context import Context
from fieldcast_services.runtime.job_metrics import FAILED, OUTAGE_WAITS, measured
from fieldcast_services.runtime.logs import about, log, log_failure
from fieldcast_services.runtime.settings import RuntimeSettings

Handler = Callable[[Any, Context], list[Message]]

# A run that the archive never gets is asked for every 16 checks at most.
MOST_DOUBLINGS = 4
PRUNE_INTERVAL = timedelta(hours=1)


@dataclass
class Agenda(ABC):
    """No failure ends the process or holds up another region: it is logged, and the task comes due again."""

    context: Context
    settings: RuntimeSettings

    def regions(self) -> list[Region]:
        """Return the regions in a new order, so that one whose run crashes the process cannot starve the others."""
        return random.sample(list(self.context.regions.values()), len(self.context.regions))

    def seconds_to_next_check(self) -> float:
        """Checks keep to the clock, as issue times do."""
        interval = min(self.settings.check_interval, self.settings.poll_interval).total_seconds()
        return interval - time.time() % interval

    def due(self, region: Region) -> list[Message]:
        """Return a region's tasks, in the order in which to do them."""
        with bound_contextvars(region=region.name), _survived("cannot tell what is due"):
            return self._due(region, self.context.now())
        return []

    def perform(self, task: Message, handle: Handler) -> list[Message]:
        """Return a task's outputs, or nothing if it failed."""
        with about(task), _survived("failed"):
            try:
                with measured(task):
                    outputs = handle(task, self.context)
            except Exception as error:
                if not isinstance(error, StoreUnavailableError):
                    self._settle(task, succeeded=False)
                raise
            self._settle(task, succeeded=True)
            return outputs
        return []

    @abstractmethod
    def _due(self, region: Region, now: datetime) -> list[Message]: ...

    @abstractmethod
    def _settle(self, task: Any, *, succeeded: bool) -> None: ...


@contextmanager
def _survived(event: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        (OUTAGE_WAITS.labels("store") if isinstance(error, StoreUnavailableError) else FAILED).inc()
        log_failure(event, error)


@dataclass
class Polls(Agenda):
    """One poll at the start, and one in each interval of the clock."""

    _slots: dict[str, float] = field(default_factory=dict)

    def _due(self, region: Region, now: datetime) -> list[Message]:
        wanted = region.observations and self._slots.get(region.name) != self._slot(now)
        return [PollDue(region=region.name, time=now)] if wanted else []

    def _settle(self, task: PollDue, *, succeeded: bool) -> None:
        self._slots[task.region] = self._slot(task.time)

    def _slot(self, now: datetime) -> float:
        return now.timestamp() // self.settings.poll_interval.total_seconds()


@dataclass(frozen=True)
class _Rest:
    failures: int = 0
    until: float = 0


@dataclass
class Runs(Agenda):
    """Each run that the schedule names is handed on once. A restart repeats those still unpublished, harmlessly."""

    _rests: dict[str, dict[str, _Rest]] = field(default_factory=dict)
    _pruned: dict[str, datetime] = field(default_factory=dict)

    def _due(self, region: Region, now: datetime) -> list[Message]:
        from fieldcast.issuing.schedule import due
        from fieldcast.nwp.runs import sync_local

        store, settings, known = self.context.store, self.settings, self._rests.get(region.name, {})
        runs = due(region, store, now, catch_up=settings.catch_up, issue_from=settings.issue_from)
        rests = self._rests[region.name] = {run.id: known.get(run.id, _Rest()) for run in runs}
        ready: list[Message] = [run for run in runs if rests[run.id].until <= time.monotonic()]
        if ready:
            # A region's own files are its history, which the trainer and the features need before the first issue.
            sync_local(region, store)
        with _survived("cannot prune maps"):
            self._prune(region, now)
        return ready

    def _prune(self, region: Region, now: datetime) -> None:
        if region.name not in self._pruned or now - self._pruned[region.name] >= PRUNE_INTERVAL:
            self._pruned[region.name] = now
            if files := prune_maps(self.context.store, region.name, now, self.settings.map_retention):
                log.info("pruned maps", files=files)

    def _settle(self, task: Message, *, succeeded: bool) -> None:
        rests = self._rests[task.region]
        failures = rests[task.id].failures
        pause = self.settings.check_interval.total_seconds() * (2 ** min(failures, MOST_DOUBLINGS) - 1)
        rests[task.id] = _Rest(failures + 1, float("inf") if succeeded else time.monotonic() + pause)
