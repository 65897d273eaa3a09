"""The checks of `fieldcast doctor`."""
