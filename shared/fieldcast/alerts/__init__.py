"""Telling subscribers when an outlook changes."""
