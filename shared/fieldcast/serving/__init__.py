"""Reading published forecasts quickly, in bounded memory. Nothing here writes to the store."""
