"""Printouts that any console can take."""

import sys


def printable(text: str) -> str:
    """`text`, with escapes for the letters that the console lacks, as in a user's own names."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
