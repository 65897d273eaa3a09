"""`/v1/forecast`, as Open-Meteo has it."""
