"""Check where a command is about to write the user's notes."""

from collections.abc import Iterable
from pathlib import Path

from bench.cli.console import notify
from bench.files import check_output


def check_text_output(
    path: Path, suffix: str, inputs: Iterable[Path], option: str = "--out"
) -> None:
    """Do as `check_output`, and warn of a path inside a board or a site.

    That is no refusal, since scripts written for release 0.1.0 may use such a path.
    """
    from bench.analysis.outputs import shared_folder_warning

    check_output(path, suffix, inputs, option)
    if warning := shared_folder_warning(path):
        notify(f"{warning} Move it out before you share that folder.")
