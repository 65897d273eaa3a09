"""Runs Fieldcast and its servers on one machine. For development and tests; no part of the package."""
