"""Indiana University's chest X-ray reports (Open-i), with NegBio's gold labels."""

import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from defusedxml import ElementTree

from bench.counts import counted
from bench.digests import digest
from bench.errors import BenchError, Notify
from bench.notes import limits
from bench.notes.formats.delimited import open_table
from bench.notes.note import Note
from bench.notes.parsing.booleans import yes_or_no
from bench.notes.source import Source

GOLD_FILE = "openi_gld_std14.csv"
ARCHIVE = "NLMCXR_reports.tgz"
TABLE = "indiana_reports.csv"
# The other fields are left alone: MeSH and Problems are the labels in other words.
_SECTIONS = ("findings", "impression")
_GET_GOLD = (
    f"NegBio's labels, {GOLD_FILE}. They are in the public domain: take the file from examples/ "
    "at https://github.com/ncbi-nlp/NegBio."
)
_GET_REPORTS = (
    f"the reports: NLM's {ARCHIVE} (packed or unpacked) from https://openi.nlm.nih.gov/faq, or "
    f"{TABLE} from Kaggle. They are under CC BY-NC-ND 4.0: no commercial use, and no sharing of "
    "altered copies."
)


WHERE_TO_GET = f"Its folder needs {_GET_GOLD} It also needs {_GET_REPORTS}"


def read_openi(path: Path, notify: Notify, encoding: str = "") -> list[Note]:
    """Read the labelled reports in a folder. They have no patient ids; equal texts share one."""
    if path.is_file() and path.name not in (GOLD_FILE, ARCHIVE, TABLE):
        raise BenchError(f"{path}: not one of Open-i's files. Name the folder that holds them.")
    folder = path.parent if path.is_file() else path
    source = Source(folder, columns={"encoding": encoding}, notify=notify)
    reports = dict(_reports(source, folder, packed=path.name == ARCHIVE))
    needs = ((_GET_GOLD, (folder / GOLD_FILE).is_file()), (_GET_REPORTS, reports))
    if missing := [f"{folder}: this folder needs {what}" for what, found in needs if not found]:
        raise BenchError("\n".join(missing))
    notes: dict[str, Note] = {}
    for origin, row in _rows(source, folder / GOLD_FILE, "filename"):
        with source.at(origin):
            name = row.pop("filename").strip()
            present = {label: yes_or_no(cell) for label, cell in row.items()}
            if None in present.values():
                raise BenchError("each label must be 0 or 1")
            if name not in reports or name in notes:
                raise BenchError("this report is listed twice, or is not among the reports")
            text = " ".join(reports[name].split())
            labels = sorted(label for label in present if present[label] and label != "normal")
            patient = digest(text.casefold())[:16]
            notes[name] = Note(name, text, patient, labels=tuple(labels), origin=origin)
    source.finish()
    kept = [note for note in notes.values() if note.text]
    if empty := len(notes) - len(kept):
        notify(f"{empty} Open-i reports are left out: they have no findings and no impression.")
    return kept


def _rows(
    source: Source, path: Path, key: str, *needed: str
) -> Iterator[tuple[str, dict[str, str]]]:
    table = open_table(Source(path, None, {**source.columns, "id": key}, source.notify), path, "id")
    # Headings as the published files spell them, whatever has happened to their case since.
    spelt = {name: name for name in (key, "normal", *needed)}
    written = table.names if table else ()
    names = [spelt.get(name.lower(), name.title().replace(" ", "_")) for name in written]
    if table is None or not {key, *needed} <= set(names):
        raise BenchError(
            f"{path}: needs the columns {', '.join([key, *needed])}; download it again"
        )
    width = len(list(filter(None, names)))
    for number, row in table.rows:
        if not any(map(str.strip, row)):
            continue
        if len(row) >= width and not any(map(str.strip, row[len(names) :])):
            yield f"{path}:{number}", {n: cell for n, cell in zip(names, row, strict=False) if n}
        else:
            found = counted(len(row), "cell")
            source.problem(f"{path}:{number}", f"{found} under {width} headings")


def _reports(source: Source, folder: Path, *, packed: bool) -> Iterator[tuple[str, str]]:
    if (folder / TABLE).is_file() and not packed:
        for _, row in _rows(source, folder / TABLE, "uid", *_SECTIONS):
            yield (
                f"CXR{row['uid'].strip().removesuffix('.0')}",
                " ".join(row[section] for section in _SECTIONS),
            )
    elif (folder / ARCHIVE).is_file():
        yield from _archive(folder / ARCHIVE)
    else:
        for file in sorted(folder.glob("**/[0-9]*.xml")):
            with file.open("rb") as xml:
                yield _report(str(file), xml.read(limits.NOTE_CHARACTERS))


def _archive(path: Path) -> Iterator[tuple[str, str]]:
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                if member.offset_data + member.size > limits.WHOLE_FILE_BYTES:
                    raise BenchError(f"{path}: unpacks to over {limits.WHOLE_FILE_BYTES:,} bytes")
                if (
                    member.isfile()
                    and Path(member.name).match("[0-9]*.xml")
                    and (xml := archive.extractfile(member))
                ):
                    yield _report(f"{path}: {member.name}", xml.read(limits.NOTE_CHARACTERS))
    except (tarfile.TarError, EOFError, OSError, zlib.error):
        raise BenchError(f"{path}: a damaged archive; download it again") from None


def _report(origin: str, xml: bytes) -> tuple[str, str]:
    try:
        root = ElementTree.fromstring(xml)
        name = next(root.iter("uId")).attrib["id"]
    except (ElementTree.ParseError, ValueError, LookupError, StopIteration):
        raise BenchError(f"{origin}: not one of Open-i's reports; download it again") from None
    parts = {p.get("Label", "").lower(): "".join(p.itertext()) for p in root.iter("AbstractText")}
    return name, " ".join(parts.get(section, "") for section in _SECTIONS)
