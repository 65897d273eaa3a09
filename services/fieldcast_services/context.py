"""What a handler gets besides its message."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from fieldcast.errors import InputError
from fieldcast.store.base import Store

if TYPE_CHECKING:
    from fieldcast.region import Region


@dataclass(frozen=True)
class Context:
    """The store, the regions that are served, and the clock."""

    store: Store
    regions: Mapping[str, "Region"]
    now: Callable[[], datetime] = lambda: datetime.now(UTC)

    def region(self, name: str) -> "Region":
        """Return a served region's settings."""
        if name not in self.regions:
            raise InputError(f"No region file names '{name}'; this process serves: {', '.join(self.regions)}.")
        return self.regions[name]
