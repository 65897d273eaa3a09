"""An issue of a forecast, from being due to being pruned: its schedule, pins, manifest and announcement."""
