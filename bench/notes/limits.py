"""How large and how deep an input may be. Each limit is far above real use."""

NOTE_CHARACTERS = 10_000_000
LINE_CHARACTERS = 100_000_000
WHOLE_FILE_BYTES = 1_000_000_000
"""For what cannot be streamed: one JSON document, or a workbook once it is unpacked."""
NESTING = 100
"""Levels of JSON, or of folders."""
ROWS_ABOVE_HEADER = 50
SHEET_ROWS = 1_048_576
"""Excel's own limit."""
PROBLEMS = 10_000
"""Reading stops at this many bad records."""
