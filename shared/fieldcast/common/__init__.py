"""Small helpers that know nothing of forecasts."""
