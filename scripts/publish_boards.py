"""Add the rows that the published leaderboards lack. A stopped run goes on from its cache."""

import argparse
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import bench
from bench.arms import choose_arms
from bench.encoders.opening import localise
from bench.encoders.registry import resolve_encoder
from bench.leaderboards.results import sized_arm
from bench.leaderboards.storage import store
from bench.leaderboards.storage.archive import PREDICTIONS

PUBLISHED = Path(__file__).resolve().parents[1] / "leaderboards" / "published"
CLINICAL = "bio-clinicalbert"


@dataclass(frozen=True)
class Run:
    """Some encoders in some arms, perhaps as a learning curve."""

    arms: str
    encoders: tuple[str, ...]
    train_patients: tuple[int, ...] = ()

    def command(self, suite: str, precision: str | None = None) -> str:
        """Return the `bench run` that makes these rows, and the suite's baselines."""
        words = [word for encoder in self.encoders for word in ("--encoder", encoder)]
        sizes = ",".join(map(str, self.train_patients))
        words += ["--arms", self.arms, *(["--train-patients", sizes] if sizes else [])]
        words += ["--precision", precision] if precision else []
        return shlex.join(["bench", "run", "--suite", suite, *words])

    def rows(self) -> list[str]:
        """Return the names of the encoders' rows."""
        arms, sizes = choose_arms(self.arms.split(",")), self.train_patients or (None,)
        cases = product(self.encoders, arms, sizes)
        return [f"{encoder}:{sized_arm(arm.name, size)}" for encoder, arm, size in cases]


_SMALL = ("bert-tiny", "minilm")
_SIX = (*_SMALL, "distilbert", "bert-base-cased", "bert-base-uncased", "roberta-base")
_FROZEN = (*_SMALL, "distilbert", "bert-base-cased", "roberta-base", "modernbert-base")
_USUAL = (Run("screen", _SIX), Run("zero-unfrozen", _SMALL))
_TWELVE = Run("frozen,unfrozen", ("bert-tiny",))
_DOCUMENTS = (Run("zero,random", ("bert-tiny",)), Run("zero-frozen", ("minilm", "bert-base-cased")))
BOARDS = {
    "mts-dialog": _USUAL,
    "negex": (*_USUAL, Run("zero-frozen", ("modernbert-base",))),
    "ncbi-disease": (
        *_USUAL,
        Run("zero-frozen", _SIX[:3], (25, 50, 100, 200)),
        Run("zero-unfrozen", ("bert-base-cased",)),
    ),
    "glaucoma-medications": _USUAL,
    "e3c": (_TWELVE, *_USUAL),
    "openi": _DOCUMENTS,
    "ophthalmology-transfer": (_TWELVE, *_USUAL),
    "ophthalmology": (_TWELVE, Run("zero-frozen", _FROZEN)),
    "head-ct": _DOCUMENTS,
}
"""The runs that each board is meant to hold."""


def complete_rows(folder: Path) -> set[str]:
    """Return the names of a board's complete rows: none, if there is no board yet."""
    has_board = (folder / PREDICTIONS).exists()
    return {row.name for row in bench.load_board(folder).ranked} if has_board else set()


def missing(runs: tuple[Run, ...], folder: Path) -> Iterator[Run]:
    """Yield a run for each encoder and arm of `runs` that the board in `folder` lacks rows of."""
    have = complete_rows(folder)
    for run in runs:
        for encoder, arm in product(run.encoders, choose_arms(run.arms.split(","))):
            one = replace(run, arms=arm.name, encoders=(encoder,))
            if not have.issuperset(one.rows()):
                have.update(one.rows())
                yield one


def notify(notice: str) -> None:
    sys.stderr.write(f"{notice}\n")


def is_served(encoder: str) -> bool:
    try:
        localise(resolve_encoder(encoder)[1])
    except bench.BenchError as error:
        notify(f"{encoder} is left out. {error}")
        return False
    return True


def publish(suite: str, run: Run, data: Path | None, options: argparse.Namespace) -> None:
    """Run on a copy of a board, and publish the new rows once they are complete."""
    folder = PUBLISHED / suite
    # Baselines that are there stay, since another machine could round them otherwise.
    has_baselines = any(
        name.endswith(sized_arm(":baseline", max(run.train_patients, default=None)))
        for name in complete_rows(folder)
    )
    with TemporaryDirectory() as copy:
        if folder.exists():
            shutil.copy(folder / PREDICTIONS, copy)
        # The device and the number of threads change the rounding.
        board = bench.run(
            run.encoders,
            suite=suite,
            data=data,
            arms=run.arms,
            train_patients=run.train_patients,
            baselines="none" if has_baselines else None,
            out=copy,
            cache=options.cache,
            device="cpu",
            threads=options.threads,
            workers=options.workers,
            precision=options.precision,
            notify=notify,
        )
        if unfinished := [row.name for row in board.rows if row.status != "complete"]:
            sys.exit(f"{', '.join(unfinished)} of {suite} did not finish, and is not published.")
        store.report([Path(copy)], folder)
    notify(f"Published {', '.join(run.rows())} in {folder}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=BOARDS, help="only this; repeatable")
    parser.add_argument("--encoder", action="append", help="only this one's rows; repeatable")
    parser.add_argument("--data", type=Path, help="has a folder of notes named after a suite")
    for suite in ("openi", "negex"):
        parser.add_argument(f"--{suite}", type=Path, help=f"the notes of {suite}, if elsewhere")
    parser.add_argument("--cache", type=Path, default=Path(".bench"))
    parser.add_argument("--threads", type=int, default=1, help="of each job; by default, one")
    parser.add_argument("--workers", type=int, help="as for `bench run`")
    parser.add_argument("--precision", help="as for `bench run`; by default, the board's own")
    arguments = parser.parse_args()
    asked = arguments.encoder
    clinical = (not asked or CLINICAL in asked) and is_served(CLINICAL)
    try:
        for suite in arguments.suite or BOARDS:
            beside = arguments.data and arguments.data / suite
            data = vars(arguments).get(suite) or (beside if beside and beside.exists() else None)
            runs = (Run("screen", (CLINICAL,)),) * clinical + BOARDS[suite]
            for run in missing(runs, PUBLISHED / suite):
                if not asked or run.encoders[0] in asked:
                    publish(suite, run, data, arguments)
    except bench.BenchError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
