"""Station readings: reading, storing and checking them, and making them hourly."""
