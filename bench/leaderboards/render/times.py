"""Which rows' times can be compared: those of one known machine and precision."""

from dataclasses import dataclass

from bench.leaderboards.board import Board, Row
from bench.leaderboards.render.wording import duration


@dataclass(frozen=True)
class Times:
    """The machines that a board's complete rows ran on, each with its precision."""

    machines: tuple[str, ...]
    some_unknown: bool

    @property
    def comparable(self) -> bool:
        """Whether every time can be compared with every other."""
        return len(self.machines) == 1 and not self.some_unknown

    @property
    def mixed(self) -> bool:
        """Whether a time needs a note to say which others it can be compared with."""
        return bool(self.machines) and not self.comparable

    def note(self, row: Row) -> str:
        """Return what stands beside a complete row's time: nothing, unless machines are mixed."""
        if not self.mixed:
            return ""
        known = machine(row)
        return f"machine {self.machines.index(known) + 1}" if known else "machine unknown"

    def cell(self, row: Row) -> str:
        """Return a row's time with its note, or nothing if the row is not complete."""
        if row.status != "complete":
            return ""
        return duration(row.provenance.seconds) + f" ({self.note(row)})" * self.mixed

    def key(self) -> str:
        """Say what the times are, and which can be compared."""
        what = "Time is the compute that a row needs, pretraining included."
        if self.comparable:
            return f"{what} All rows ran on {self.machines[0]}."
        if not self.machines:
            return f"{what} The machines were not recorded, so times cannot be compared."
        each = (f"Machine {n}: {name}." for n, name in enumerate(self.machines, 1))
        return " ".join([what, "Compare times only within one numbered machine.", *each])


def machine(row: Row) -> str:
    """Name the processor, threads and precision of a row's time. Empty unless all are known."""
    made = row.provenance
    # A row whose seeds ran in different precisions lists them all.
    known = made.machine and made.precision and "," not in made.precision
    return f"{made.machine}, {made.precision}" if known else ""


def of_board(board: Board) -> Times:
    """Return the machines of a board's complete rows."""
    found = {machine(row) for row in board.ranked}
    return Times(tuple(sorted(found - {""})), "" in found)
