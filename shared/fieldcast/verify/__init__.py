"""Scoring forecasts against observations."""
