"""`bench site`: from boards' predictions to a folder of pages."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.errors import Notify, ignore
from bench.files import write_text
from bench.leaderboards.render.page import links
from bench.leaderboards.site import pages
from bench.leaderboards.site.folder import check_folder, replace_site
from bench.leaderboards.site.sources import read_sources
from bench.leaderboards.storage.store import write_for_site


def build_site(folders: Sequence[Path], out: Path, notify: Notify = ignore) -> Path:
    """Write the site of the boards in `folders` to `out`, and return its front page.

    Each board is scored again from its predictions, so nothing else in its folder is published.
    """
    check_folder(out, folders)
    sources = read_sources(folders)
    rows = (each.archive.rows[name] for each in sources for name in each.archive.lines)
    encoders = sorted({row.encoder for row in rows if not row.is_baseline})
    site, boards = links.Site("", [each.title for each in sources], encoders), {}
    with TemporaryDirectory() as temporary:
        built = Path(temporary)
        for each in sources:
            if each.repeats:
                notify(f"{each.title} gets its page, but only {each.repeats} counts across suites.")
            boards[each.title] = write_for_site(
                built / links.board_folder(each.title),
                each.archive,
                each.method.statistics,
                each.method.margin,
                replace(site, root="../../", title=each.title),
            )
        repeats = {each.title: each.repeats for each in sources if each.repeats}
        for path, text in pages.documents(site, boards, repeats):
            write_text(built / path, text)
        replace_site(out, built)
    return out / links.PAGE
