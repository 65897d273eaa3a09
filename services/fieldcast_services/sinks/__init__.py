"""Consumers of the public topics that carry forecasts and alerts to other platforms."""
