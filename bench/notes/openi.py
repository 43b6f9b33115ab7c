"""Indiana University's chest X-ray reports (Open-i), with NegBio's gold labels."""

import csv
import tarfile
from collections.abc import Iterator
from pathlib import Path

from defusedxml import ElementTree

from bench.digests import digest
from bench.errors import BenchError, Notify
from bench.notes.note import Note

GOLD_FILE = "openi_gld_std14.csv"
ARCHIVE = "NLMCXR_reports.tgz"
UNPACKED = "ecgen-radiology"
TABLE = "indiana_reports.csv"
_SECTIONS = ("findings", "impression")


def read_openi(path: Path, notify: Notify) -> list[Note]:
    with (path / GOLD_FILE).open(newline="") as file:
        gold = {row.pop("filename"): row for row in csv.DictReader(file)}
    reports = dict(_reports(path))
    notes = []
    for name, row in gold.items():
        if text := " ".join(reports[name].split()):
            labels = tuple(sorted(k for k, v in row.items() if v == "1" and k != "normal"))
            notes.append(Note(name, text, digest(text.casefold())[:16], labels=labels))
    if empty := len(gold) - len(notes):
        notify(f"{empty} Open-i reports are left out: they have no findings and no impression.")
    return notes


def _reports(folder: Path) -> Iterator[tuple[str, str]]:
    if (folder / TABLE).is_file():
        with (folder / TABLE).open(newline="") as file:
            for row in csv.DictReader(file):
                yield "CXR" + row["uid"], " ".join(row[s] for s in _SECTIONS)
    elif (folder / ARCHIVE).is_file():
        with tarfile.open(folder / ARCHIVE) as archive:
            for member in archive:
                if member.name.endswith(".xml") and (xml := archive.extractfile(member)):
                    root = ElementTree.fromstring(xml.read())
                    parts = {p.get("Label").lower(): p.text or "" for p in root.iter("AbstractText")}
                    yield root.find("uId").get("id"), " ".join(parts[s] for s in _SECTIONS)
    else:
        raise BenchError(f"{folder}: expected {ARCHIVE} or {TABLE}")
