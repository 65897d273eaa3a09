"""Ways to carry station forecasts to places that have no observations."""
