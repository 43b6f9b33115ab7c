"""Counts in a sentence, with the words that must agree with them."""


def agreeing(count: int, one: str, several: str) -> str:
    """Return the form of a word that goes with `count`, such as `has` or `have`."""
    return one if count == 1 else several


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Format a count with its noun, such as `1 task` or `2 tasks`.

    Give the `plural` unless it only adds an s, as in `counted(2, "note has", "notes have")`.
    """
    return f"{count:,} {agreeing(count, noun, plural or f'{noun}s')}"
