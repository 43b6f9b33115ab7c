"""Users' names, kept as plain text in each format. The page's templates escape by themselves."""

import re

from bench.digests import digest

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_MARKDOWN = re.compile(r"[\\`*_\[\]|~$#]")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;"})
_BLOCK_START = re.compile(r"^(\d+(?=[.)] )|(?=[-+] |>))")
_LIGATURE = re.compile(r"([-',])(?=\1)")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")
_LONGEST_SLUG = 60
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a line's closing \\, a bare [ or * would be read as part of that command.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # The default text font has curly quotes in these places.
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
    }
)


def one_line(text: str) -> str:
    """Replace line breaks, and control characters that steer terminals or break XML, by spaces."""
    return _CONTROL.sub(" ", text)


def markdown(text: str) -> str:
    """Escape `text` for one line of Markdown."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", one_line(text).strip()).translate(_ENTITIES)
    return _BLOCK_START.sub(r"\1\\", escaped)


def code_block(text: str) -> str:
    """Fence `text` as a Markdown code block that it cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"


def latex(text: str) -> str:
    """Escape `text` for one line of LaTeX."""
    return _LIGATURE.sub(r"\1{}", one_line(text).translate(_LATEX))


def slug(name: str) -> str:
    """Return `name` as it is safe in a file's name, a URL, an anchor or a LaTeX label.

    A name that had to be changed gets a hash, so that no two clash, even where case is ignored.
    """
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:_LONGEST_SLUG].strip("-")
    if plain and plain == name and not _WINDOWS_DEVICE.fullmatch(plain):
        return plain
    return f"{plain or 'name'}--{digest(name)[:8]}"


def cell(text: str) -> str:
    """Escape `text` for CSV: a leading apostrophe stops a spreadsheet running it as a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
