"""What the models may know about a place at a forecast's issue time."""
