"""The messages that Fieldcast's services exchange, and the manifest of a published forecast."""
