"""Why a value is doubted or rejected, and which checks could not be made."""

from enum import IntEnum, IntFlag


class Reason(IntEnum):
    """In order of gravity, so that the greatest of several is the one to report."""

    NONE = 0
    OFF_HOUR = 1
    GAPS = 2
    UNUSUAL = 3
    NETWORK_SUSPECT = 4
    INCOMPLETE = 5
    INCONSISTENT = 6
    NEIGHBOURS = 7
    OFFSET = 8
    JUMP = 9
    SPIKE = 10
    NETWORK_WARNING = 11
    STUCK = 12
    RANGE = 13
    NETWORK_FAILURE = 14

    @property
    def flag(self) -> int:
        """The position in good, suspect, warning, failure."""
        return (self > Reason.NONE) + (self >= REJECTED) + (self >= Reason.STUCK)


REJECTED = Reason.INCOMPLETE
"""This reason and all greater ones keep a value out of forecasts."""
OF_WHOLE_HOURS = (Reason.UNUSUAL, Reason.INCONSISTENT, Reason.NEIGHBOURS, Reason.OFFSET, Reason.JUMP)
"""The verdicts that hourly values get, and hand on to their readings."""
NETWORK_REASONS = (Reason.NONE, Reason.NETWORK_SUSPECT, Reason.NETWORK_WARNING, Reason.NETWORK_FAILURE)


class Unchecked(IntFlag):
    """Checks that the variable has, and that lacked the readings to judge a value by."""

    SPIKE = 1
    STUCK = 2
    JUMP = 4
    CONSISTENCY = 8
    NEIGHBOURS = 16
