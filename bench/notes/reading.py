"""Detects the format of a file or folder of notes, and reads it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from gzip import GzipFile
from itertools import islice
from pathlib import Path

from bench.errors import BenchError, Notify, ignore, located
from bench.notes.corpora import e3c, harrigian, negex, openi
from bench.notes.corpora.registry import CORPORA
from bench.notes.formats import doccano, fhir, jsonl, label_studio, metadata, prodigy, text_files
from bench.notes.formats.delimited import open_table
from bench.notes.formats.entities import bioc, detection, medcat, tokens
from bench.notes.formats.table import table_records
from bench.notes.in_memory import Notes
from bench.notes.note import Note
from bench.notes.ontology import Ontology
from bench.notes.parsing import xml
from bench.notes.parsing.decoding import GZIP, opened, pieces, stem_of, suffix_of
from bench.notes.parsing.fields import check_columns, plain
from bench.notes.parsing.header import NO_HEADER
from bench.notes.parsing.splits import in_split, split_in_name, split_in_path
from bench.notes.source import Records, Source
from bench.notes.validation import validated

_JSON = (".jsonl", ".ndjson", ".json")
_SUFFIXES = (*_JSON, ".csv", ".tsv", ".xlsx", ".parquet")
_XML = (".xml", ".xmi", ".bioc")
_OTHER_SUFFIXES = (".pdf", ".doc", ".docx", ".rtf", ".html", ".htm", ".hl7", ".xls", ".spacy")
"""Files that may well be notes, in a format that is not read."""
_XML_START = re.compile(r"<\?xml\s|<!DOCTYPE collection|<collection[\s>]")
_NOT_READ = (
    "Not a format that is read. Those are CSV, TSV, .xlsx, Parquet, JSON Lines, a `datasets` "
    "folder, .txt, brat, CoNLL, PubTator, BioC, FHIR, and the exports of doccano, Label Studio, "
    "Prodigy and MedCATtrainer."
)
_JSON_FORMATS = (
    (fhir.TITLE, fhir.matches, fhir.records),
    ("Prodigy", prodigy.matches, prodigy.records),
    ("BioC JSON", bioc.matches, bioc.json_records),
    ("MedCATtrainer", medcat.matches, medcat.records),
    ("tokens and tags", tokens.matches, tokens.records),
    ("Label Studio", label_studio.matches, label_studio.records),
    ("the annotations of Harrigian et al.", harrigian.matches, harrigian.records),
    ("doccano", doccano.matches, doccano.records),
)
_OBJECTS_LOOKED_AT = 200
_ZIP, _PARQUET = b"PK\x03\x04", b"PAR1"
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as .xlsx, unprotected.",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "a compressed file. Unpack it first.",
    rb".{257}ustar(?:\0|  \0)": "a tar archive. Unpack it first.",
    b"%PDF": "a PDF. Save its text as .txt.",
    rb"{\\rtf": "an RTF document. Save its text as .txt.",
    b"\xff\xff\xff\xff": "an Arrow file. Name the folder of its data set.",
}


def read_notes(
    path: Path,
    ontology: Ontology | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    notify: Notify = ignore,
) -> Iterator[Note]:
    """Stream notes. `columns` maps our fields to the user's names for them.

    Bad records are reported together at the end, so act on the notes only once all have come.
    """
    return notes_of(Source(path, ontology, columns or {}, notify))


def notes_of(source: Source, reader: str = "") -> Iterator[Note]:
    """Stream notes as `read_notes` does, from a `Source` that the caller can inspect afterwards.

    If `reader` is one of `CORPORA`, they are read as that data set.
    """
    check_columns(source.columns)
    return validated(source, lambda source: _records(source, reader))


def read_corpus(
    path: Notes, *, columns: Mapping[str, str], notify: Notify = ignore, reader: str = ""
) -> Iterator[Note]:
    """Stream notes to pretrain on. Of a public data set with a corpus, those are its corpus."""
    source = Source.of(path, None, columns, notify)
    known = None if source.held else CORPORA.get("e3c" if e3c.matches(source.path) else reader)
    return validated(source, known.unlabelled) if known and known.unlabelled else notes_of(source)


def holds_notes(folder: Path) -> bool:
    """Return whether a folder has any file that may be notes, by its suffix."""
    return any(map(may_be_notes, text_files.files_in(folder)))


def may_be_notes(file: Path) -> bool:
    """Return whether a file has the suffix of a format of notes, be it one that is read or not."""
    known = (*_SUFFIXES, *_XML, *_OTHER_SUFFIXES, ".ann")
    return suffix_of(file) in known or detection.may_be_annotated(file)


def _records(source: Source, reader: str) -> Records:
    path = source.path
    try:
        if source.held:
            from bench.notes.formats import frame

            yield from frame.records(source, source.held)
        elif reader in CORPORA or e3c.matches(path):
            yield from _public(source, reader if reader in CORPORA else "e3c", path)
        elif path.is_dir():
            yield from _folder(source, path)
        elif path.is_file():
            yield from in_split(split_in_name(path.name), _file(source, path))
        else:
            path.stat()
            raise BenchError(f"{path}: notes are read more than once, so they must be in a file")
    except OSError as error:
        raise BenchError(f"{error.filename or path}: {error.strerror}") from None


def _folder(source: Source, folder: Path) -> Records:
    if (folder / "dataset_dict.json").is_file() or (folder / "state.json").is_file():
        from bench.notes.formats.arrow import dataset_records

        return dataset_records(source, folder)
    if negex.is_kit(folder):
        return _public(source, "negex", folder)
    if (folder / openi.GOLD_FILE).is_file():
        return _public(source, "openi", folder)
    listing = metadata.find(folder)
    files = [file for file in text_files.files_in(folder) if file != listing]
    suffixes = set(map(suffix_of, files))
    tables = [file for file in files if suffix_of(file) in _SUFFIXES]
    if ".ann" not in suffixes and (annotated := detection.in_folder(source, files, tables)):
        if others := len(files) - len(annotated):
            source.tell(f"files not read, being neither CoNLL columns nor PubTator: {others:,}.")
        records = detection.folder_records(source, folder, annotated)
        return metadata.with_metadata(source, folder, records)
    if suffixes & {".txt", ".ann"}:
        return metadata.with_metadata(source, folder, text_files.records(source, folder, files))
    whole = all(suffix_of(file) in _JSON and not split_in_path(folder, file) for file in tables)
    if whole and (export := fhir.resource_files(source, tables)):
        return fhir.records(source, *export)
    # A folder of tables may well hold some XML, or a packed file of another kind, that is no note.
    kinds = sorted(
        {file.suffix.lower() for file in tables} - {".gz"}
        or set(map(suffix_of, tables))
        or suffixes & set(_XML)
    )
    if len(kinds) > 1:
        raise BenchError(f"{folder}: holds files of several kinds ({', '.join(kinds)}); name one")
    if not kinds:
        raise BenchError(f"{folder}: holds no notes" + f". {_NOT_READ}" * bool(files))
    return (
        record
        for file in files
        if suffix_of(file) in kinds
        for record in in_split(split_in_path(folder, file), _file(source, file))
    )


def _file(source: Source, path: Path) -> Records:
    if path.name in (openi.ARCHIVE, openi.TABLE, openi.GOLD_FILE) and "text" not in source.columns:
        return _public(source, "openi", path)
    with located(path), opened(path) as file:
        magic = file.read(512)
        if isinstance(file, GzipFile) and magic.startswith((_ZIP, _PARQUET, GZIP)):
            raise BenchError("only text is read through gzip. Unpack it first.")
    for start, cause in _UNREADABLE.items():
        if re.match(start, magic, re.DOTALL):
            raise BenchError(f"{path}: {cause}")
    if magic.startswith(_ZIP):
        from bench.notes.formats import xlsx

        return xlsx.records(source, path)
    if magic.startswith(_PARQUET):
        from bench.notes.formats.arrow import parquet_records

        return parquet_records(source, path)
    if path.name in (negex.NEGATION_FILE, negex.TEMPORALITY_FILE):
        return _public(source, "negex", path.parent)
    return _text_file(source, path)


def _text_file(source: Source, path: Path) -> Records:
    suffix = suffix_of(path)
    if suffix in (".txt", ".ann") and (standoff := _beside(path, ".ann")):
        return text_files.records(source, path.parent, [*_beside(path, ".txt"), *standoff])
    start = next(filter(None, map(str.strip, pieces(path, source, 1000))), "")
    if not start:
        return iter(())
    if suffix in _JSON or start.startswith(('{"', '[{"')):
        return _json(source, path)
    if _XML_START.match(start) or (suffix in _XML and start.startswith("<")):
        if xml.root_tag(source, path) != bioc.ROOT:
            raise BenchError(f"{path}: XML other than BioC. {_NOT_READ}")
        return bioc.xml_records(source, path)
    if (annotated := detection.recognise(source, path)) and annotated.certain:
        return annotated.records(source)
    # A note may well have a line that says only "Report".
    least = 2 if suffix == ".txt" and "text" not in source.columns else 1
    if table := open_table(source, path, least=least):
        records = table_records(source, table)
        if "documentid" in map(plain, table.names):
            return metadata.with_metadata(source, path.parent, records)
        return records
    if suffix != ".txt" and (start.startswith("<") or suffix in _OTHER_SUFFIXES):
        raise BenchError(f"{path}: {_NOT_READ}")
    if suffix != ".txt" or "text" in source.columns:
        raise BenchError(f"{path}: {NO_HEADER}")
    source.tell("has no header of a table, so it is read as one note.")
    return text_files.records(source, path.parent, [path])


def _beside(path: Path, suffix: str) -> list[Path]:
    """List the file that has another suffix beside `path`, gzipped or not, if there is one."""
    names = (f"{stem_of(path).name}{suffix}{packed}" for packed in ("", ".gz"))
    return [file for file in map(path.with_name, names) if file.is_file()][:1]


def _json(source: Source, path: Path) -> Records:
    head = [item for _, item in islice(jsonl.objects(source.aside(), path), _OBJECTS_LOOKED_AT)]
    for name, matches, records in _JSON_FORMATS:
        if any(map(matches, head)):
            source.understood["format"] = name
            if records is harrigian.records:
                return metadata.with_metadata(source, path.parent, records(source, path))
            return records(source, path)
    source.understood["format"] = "JSON Lines"
    return jsonl.records(source, path)


def _public(source: Source, name: str, path: Path) -> Records:
    known = CORPORA[name]
    yield from known.records(replace(source, path=path))
    source.understood["format"] = known.title
