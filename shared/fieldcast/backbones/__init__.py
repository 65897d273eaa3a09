"""Learners that turn features into a forecast at a station."""
