"""Failures that a user can act on. The message is one paragraph that names the cause and the remedy."""


class FieldcastError(Exception):
    """Any failure that is shown without a traceback."""


class InputError(FieldcastError):
    """A file or setting is wrong; trying again will not help."""


class SourceUnavailableError(FieldcastError):
    """An archive or a station network did not deliver; it may later."""


class StoreUnavailableError(FieldcastError):
    """The store cannot be reached or written; it may later."""


class StoreRefusedError(StoreUnavailableError):
    """The S3 service answers, and has no such bucket or denies access to it."""


class MissingObjectError(FieldcastError):
    """The store answers, and has no such object."""


class NotPublishedError(FieldcastError):
    """A reader asks for a region, a forecast or a product that is not published."""


class SinkUnavailableError(FieldcastError):
    """A platform that forecasts or alerts are sent to does not answer; it may later."""


class CorruptObjectError(FieldcastError):
    """An object's bytes are not those that were announced."""
