"""A line of the user's source, for a report."""

import itertools
import linecache


def source_line(filename: str, lineno: int) -> str:
    """The line without its indent, or "" if there is none. Bytes that are not UTF-8 show as U+FFFD."""
    linecache.checkcache(filename)
    if line := linecache.getline(filename, lineno):  # it knows notebooks, and Python's `coding` comments
        return line.strip()
    try:
        with open(filename, encoding="utf-8-sig", errors="replace") as file:
            return next(itertools.islice(file, lineno - 1, None), "").strip()
    except (OSError, ValueError):
        return ""
