"""Looking up the test between two rows, in either order."""

from collections.abc import Iterable

from bench.leaderboards.board import Comparison


class Pairs:
    """One family of comparisons, by the names of their rows."""

    def __init__(self, comparisons: Iterable[Comparison]) -> None:
        self._known = {(each.a, each.b): each for each in comparisons}

    def __contains__(self, names: tuple[str, str]) -> bool:
        return names in self._known or names[::-1] in self._known

    def __getitem__(self, names: tuple[str, str]) -> Comparison:
        """Return the first row minus the second."""
        return self._known.get(names) or self._known[names[1], names[0]].reversed()

    def __len__(self) -> int:
        return len(self._known)
