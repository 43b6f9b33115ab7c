"""Matches a user's columns or JSON keys to our fields."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from bench.counts import counted
from bench.errors import BenchError, suggestion
from bench.notes.parsing.booleans import ticked
from bench.notes.parsing.dates import ORDERS
from bench.notes.source import NUMBERED, Record, Source

# Without case, spaces or punctuation, and best first.
_NAMES = {
    "id": "noteid documentid docid reportid id textid uid notekey rowid filename",
    "text": "text notetext documenttext reporttext fulltext note notes report document body "
    "content notebody notecontent clinicalnote narrative sentence",
    "patient": "patient patientid patid ptid mrn patientmrn patmrn patmrnid subjectid personid "
    "medicalrecordnumber patientnumber patientnum patientno patientkey participantid memberid empi",
    "date": "date notedate encounterdate visitdate servicedate dateofservice contactdate "
    "chartdate documentdate reportdate examdate studydate notedatetime charttime datetime",
    "labels": "labels label",
    "spans": "spans span entities",
    "start": "start spanstart startoffset startchar charstart textspanstart begin",
    "end": "end spanend endoffset endchar charend textspanend stop",
    "concept": "concept conceptid entitytype entity",
    "mention": "mention spantext textspan mentiontext matchedtext entitytext",
}
NAMES = {field: tuple(names.split()) for field, names in _NAMES.items()}
_OWN_KEYS = ("split", "metadata")
NOTE_FIELDS = ("id", "text", "patient", "date", "labels", "spans")
SPAN_FIELDS = ("start", "end", "concept", "mention")
# These say too little to make a row a header.
_MINOR_NAMES = {
    "split": ("split", "datasplit", "datasetsplit"),
    "line": ("line", "linenumber", "linenum", "lineno", "linenbr", "noteline", "textline"),
}
_SETTINGS = ("attributes", "date-order", "encoding")

_PATIENT_WORD = re.compile(
    r"patient|\bmrn|mrn\b|\b(?:pat|pt|pid|subj|subject|person|member|participant|ssn|nhs|empi|mpi)\b"
    r"|\b(?:user|study|case|chart|research|client|hospital|record) ?(?:id|no|num|number)\b"
)
_TRAIT = re.compile(r"\b(?:age|sex|gender|race|ethnicity|class|type|status|language|line)\b")
_NAME = re.compile(r"[^\W\d][\w#/().+-]*(?: [\w#/().+:=-]+){0,3}")
_LONGEST_NAME = 40
_PATIENT_HEADING = re.compile(
    r"(?:(?:patient|pat|pt|subject|study|case|user|record|mrn|(?:de)?id|no|num|number|name) ?)+"
)


class Unconfirmed(str):
    """A heading in a row that may be someone's data. Messages give its position instead."""

    position = 0


def plain(name: str) -> str:
    """Return a name in lower case, with only its letters and digits."""
    return "".join(filter(str.isalnum, name.casefold()))


def tidy(name: str) -> str:
    """Normalise an id or a class: Unicode NFC, plain spaces, and none at either end."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", name).replace("\xa0", " ")
    return name.strip()


def words(name: str) -> str:
    """Split a name into lower-case words: `PatientID` and `PATIENT_ID` give `patient id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def is_name(cell: str) -> bool:
    """Return whether a heading is safe to quote: a short name, not a sentence or a number."""
    return (
        len(cell) <= _LONGEST_NAME and bool(_NAME.fullmatch(cell)) and not re.search(r"\d{3}", cell)
    )


def shown(names: Sequence[str]) -> str:
    """Format headings for a message, hiding any that is not safe to quote."""
    return ", ".join(map(_shown, names))


def _shown(name: str) -> str:
    if isinstance(name, Unconfirmed):
        ours = any(plain(name) in usual for usual in (NAMES | _MINOR_NAMES).values())
        if not (ours or _PATIENT_HEADING.fullmatch(words(name))):
            return f"column {name.position}"
    return f"'{name}'" if is_name(name) else "(not shown)"


def check_columns(columns: Mapping[str, str]) -> None:
    """Raise `BenchError` if `--columns` has an unknown field or an invalid setting."""
    known = [*NAMES, *_MINOR_NAMES, *_SETTINGS]
    for field in columns:
        if field not in known:
            raise BenchError(f"--columns: there is no field '{field}'. {suggestion(field, known)}")
    if columns.get("date-order", "dmy").lower() not in ORDERS:
        raise BenchError(f"--columns: date-order is {' or '.join(ORDERS)}")
    try:
        b"?".decode(columns.get("encoding") or "utf-8", "replace")
    except (LookupError, ValueError):
        raise BenchError("--columns: encoding is a name such as utf-8, cp1252 or cp932") from None
    if columns.get("text") == "":
        raise BenchError("--columns: text needs a column")


def candidates(field: str, names: Sequence[str], columns: Mapping[str, str]) -> list[str]:
    """Return the columns that the user gave for a field, or else those with its usual names."""
    if field in columns:
        wanted = columns[field]
        if found := _called(wanted, names):
            return found[:1]
        parts = [_called(part, names) for part in wanted.split("+")]
        return [part[0] for part in parts] if all(parts) else []
    taken = {
        name for other in columns if other in NAMES for name in candidates(other, names, columns)
    }
    usual = NAMES.get(field) or _MINOR_NAMES[field]
    free = [name for name in names if name not in taken]
    found = [name for name in free if plain(name) in usual]
    if not found and field in ("patient", "date"):
        found = [name for name in free if plain(name.rpartition(".")[2]) in usual]
    return sorted(found, key=lambda name: usual.index(_usual(name, usual)))


def match(
    names: Sequence[str], columns: Mapping[str, str], fields: Sequence[str] = NOTE_FIELDS
) -> dict[str, list[str]]:
    """Map each field that is present to its columns. Only `--columns` can give one several."""
    matched = {}
    for field in fields:
        found = candidates(field, names, columns)
        if field not in columns:
            found = _only(field, found)
        elif columns[field] and not found:
            raise BenchError(
                f"there is no column '{columns[field]}', which --columns gives for {field}"
            )
        elif len(found) > 1 and field not in ("text", "labels", "id", "attributes"):
            raise BenchError(f"--columns: {field} takes one column")
        if twice := [name for name in found if names.count(name) > 1]:
            raise BenchError(f"two columns are named {shown(twice[:1])}")
        if found:
            matched[field] = found
    if "patient" in fields and "patient" not in matched and "patient" not in columns:
        used = {name for found in matched.values() for name in found}
        if suspects := [name for name in names if name not in used and may_be_patient(name)]:
            raise BenchError(
                f"{shown(suspects)} may identify the patient, whose notes must share a fold. Say "
                "which column does with --columns patient=NAME, or that none does with "
                "--columns patient="
            )
    return matched


def may_be_patient(name: str) -> bool:
    """Return whether a heading looks like that of a patient identifier."""
    spaced = words(name)
    if _TRAIT.search(spaced):
        return False
    slips = difflib.get_close_matches(plain(name), ("patient", "patientid"), cutoff=0.85)
    return bool(slips or _PATIENT_WORD.search(spaced))


def describe(source: Source, matched: Mapping[str, Sequence[str]], names: Sequence[str]) -> None:
    """Record the matched columns for `bench check`, and warn if none is the patient's."""
    source.understood["columns"] = "; ".join(
        f"{f} = {shown(found)}" for f, found in matched.items()
    )
    used = {name for found in matched.values() for name in found}
    if unused := [name for name in names if name and name not in used]:
        # One known key is too little to be sure that the others are not someone's data.
        count = counted(len(unused), "other column")
        others = shown(unused) if len(matched) > 1 else f"the {count}"
        source.understood["ignored"] = others
        if "text" in matched and "patient" not in matched and "patient" not in source.columns:
            source.tell(
                f"no patient column is recognised. If it is among {others}, "
                "name it with --columns patient=NAME."
            )


def pick(
    source: Source,
    item: Mapping[str, Any],
    fields: Sequence[str] = NOTE_FIELDS,
    *,
    keep_others: bool = False,
) -> Record:
    """Extract our fields from a JSON object. Nested keys count too, as `meta.mrn`.

    With `keep_others`, its other keys that hold one value join the metadata, as in a table.
    """
    flat: dict[str, Any] = {}
    for key, value in item.items():
        if isinstance(value, dict) and plain(key) not in NAMES["spans"] + NAMES["labels"]:
            flat.update({f"{key}.{inner}": held for inner, held in value.items()})
        else:
            flat[key] = value
    matched = _match_keys(tuple(flat), tuple(source.columns.items()), tuple(fields))
    used = {name for names in matched.values() for name in names}
    if "columns" not in source.understood:
        # The keys of an inner object may be data, such as its authors' names.
        outer = (name if name in used or name in item else name.partition(".")[0] for name in flat)
        describe(source, matched, [n for n in dict.fromkeys(outer) if plain(n) not in _OWN_KEYS])
    for field in fields:
        if source.columns.get(field) and not source.keys_seen.get(field):
            source.keys_seen[field] = bool(candidates(field, list(flat), source.columns))
    record = {field: joined(field, {k: flat[k] for k in keys}) for field, keys in matched.items()}
    record = {plain(k): v for k, v in item.items() if plain(k) in _OWN_KEYS} | record
    if isinstance(others := record.get("metadata"), dict):
        record["metadata"] = {k: v for k, v in others.items() if f"metadata.{k}" not in used}
    if keep_others and isinstance(stated := record.get("metadata") or {}, dict):
        left = (k for k in item if k not in used and plain(k) not in _OWN_KEYS)
        record["metadata"] = {k: item[k] for k in left if isinstance(item[k], str | int)} | stated
    if "split" in source.columns:
        named = candidates("split", list(flat), source.columns)
        record["split"] = flat[named[0]] if named else None
    return record | ({"id": NUMBERED} if source.columns.get("id") == "" else {})


def joined(field: str, cells: Mapping[str, Any]) -> Any:
    """Combine a field's cells: the sections of a text, the parts of an id, or yes-or-no labels."""
    if len(cells) <= 1:
        return next(iter(cells.values()), None)
    if field == "labels":
        return ticked(cells)
    parts = [str(cell) for cell in cells.values() if cell not in (None, "")]
    return ("\n" if field == "text" else "-").join(parts)


@lru_cache(maxsize=256)
def _match_keys(
    keys: tuple[str, ...], columns: tuple[tuple[str, str], ...], fields: tuple[str, ...]
) -> dict[str, list[str]]:
    given = {}
    for field, name in columns:
        if not name or (field in NAMES and candidates(field, keys, {field: name})):
            given[field] = name
        elif field not in ("id", "text", "patient", "date"):
            given[field] = ""  # An object may omit what it lacks. No other key stands in for it.
        elif field != "date" and field not in keys:
            # One --columns serves a run's data and its corpus, so only our own key stands in.
            given[field] = name
    return match(keys, given, fields)


def _called(wanted: str, names: Sequence[str]) -> list[str]:
    exact = [name for name in names if name and name == wanted]
    return exact or [name for name in names if plain(name) and plain(name) == plain(wanted)]


def _usual(name: str, usual: Sequence[str]) -> str:
    return plain(name) if plain(name) in usual else plain(name.rpartition(".")[2])


def _only(field: str, found: list[str]) -> list[str]:
    """Choose one of a field's candidate columns, or raise if that is ambiguous.

    Our own name for the field wins, except `Patient`, which holds a name as often as an id.
    """
    own = [name for name in found if (name if field == "patient" else plain(name)) == field]
    if len(own) == 1:
        return own
    if len(found) > 1 and field in ("patient", "text"):
        raise BenchError(
            f"{shown(found)} could each be the {field}; choose with --columns {field}=NAME"
        )
    return found[:1]
