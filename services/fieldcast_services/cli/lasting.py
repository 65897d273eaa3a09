"""How a command that runs until it is stopped begins."""

import signal
import sys
from threading import Event


def start_lasting(service: str | None) -> Event:
    """Start the logs, as JSON for a named service, and return an event that SIGINT or SIGTERM sets."""
    stop = Event()

    def finish_then_stop(number: int, _: object) -> None:
        if service is None:
            print("Stopping after the work in hand; send the signal again to stop at once.", file=sys.stderr)
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    # Before the imports, which take a second or more.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish_then_stop)

    from fieldcast_services.runtime.logs import start_logging
    from fieldcast_services.runtime.settings import RuntimeSettings

    start_logging(RuntimeSettings.load().log_level, service)
    return stop
