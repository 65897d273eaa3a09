"""The files that a forecast is published as."""
