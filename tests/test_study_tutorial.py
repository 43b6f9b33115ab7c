"""Run the commands of docs/study.md under `smoke`, with a tiny model in BERT-tiny's place."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from bench import load_board
from bench.notes.corpora.glaucoma_medications import FILE, NEIGHBOURS
from tests import tiny
from tests.leaderboards.command import bench

ROOT = Path(__file__).resolve().parents[1]
REAL = ROOT.parent / "shared" / "data" / "glaucoma-medications" / FILE
PAGE = (ROOT / "docs" / "study.md").read_text("utf-8")


def made_up(path):
    """Sentences in the shape of the real file, for where that is absent."""
    kinds = {"left": "ROUTE", "edema": "DRUG", "bleed": "DRUG"}
    texts = [f"{n} has {list(kinds)[n % 3]} today" for n in range(25 * NEIGHBOURS)]
    marks = [[[*m.span(), kinds[m[0]]] for m in re.finditer("|".join(kinds), t)] for t in texts]
    tiny.write_lines(path, [{"text": t, "labels": m} for t, m in zip(texts, marks, strict=True)])


@pytest.mark.skipif(not shutil.which("printf"), reason="the page is for a POSIX shell")
def test_the_tutorial_goes_from_the_file_to_predictions(
    tmp_path, checkpoint, monkeypatch, capsys, quick_runs
):
    monkeypatch.chdir(tmp_path)
    if REAL.exists():
        shutil.copy(REAL, FILE)
    else:
        made_up(Path(FILE))
    small = {"bert-tiny": f"bert-tiny={checkpoint()}"}
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", PAGE.replace("\\\n", ""), re.S | re.M)
    for language, block in blocks:
        if language == "python":
            exec(block, {})
            continue
        for line in block.splitlines():
            program, *words = shlex.split(line)
            if program != "bench":
                subprocess.run(line, shell=True, check=True)
                continue
            words += ["--protocol", "smoke"] * (words[0] in ("run", "fit"))
            words += ["--workers", "1"] * (words[0] == "run")
            done = bench(*(small.get(word, word) for word in words))
            assert done.returncode == 0, done.stderr

    board = load_board("board")
    assert {row.status for row in board.rows} == {"complete"}
    assert {curve.encoder for curve in board.curves} == {"bert-tiny", "crf", "dictionary"}
    assert "holds note text" in Path("errors.html").read_text("utf-8")
    predicted = json.loads(Path("predicted.jsonl").read_text("utf-8"))
    found = [(predicted["text"][s["start"] : s["end"]], s["concept"]) for s in predicted["spans"]]
    printed = capsys.readouterr().out
    assert printed.endswith(f"{found}\n")
    assert "zero-frozen@4" in printed
