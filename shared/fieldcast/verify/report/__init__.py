"""A study as one HTML page that needs no other file, and as CSV."""
