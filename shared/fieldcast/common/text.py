"""Bytes to text."""


def decoded(data: bytes) -> str:
    """Return text as editors and spreadsheets save it: with a byte-order mark, else in UTF-8, else in Windows-1252."""
    from bs4.dammit import UnicodeDammit

    # A table has too few letters to guess another encoding from: a lone degree sign would pass for Korean.
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
