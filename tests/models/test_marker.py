"""With a marker in every note, id and site, it reaches no message and no model's folder."""

from pathlib import Path

import pytest

from bench.notes.reading import read_notes
from tests.leaderboards.command import bench
from tests.privacy.exports import COHORT, EXPORTS, MARKER, save


def leaks(*runs, folder=None):
    texts = [text for done in runs for text in (done.stdout, done.stderr)]
    texts += [path.read_text("latin-1") for path in Path(folder).iterdir()] if folder else []
    return [text for text in texts if MARKER.lower() in text.lower()]


@pytest.fixture
def options(study, quick_runs):
    return ["--encoder", study["encoders"], "--protocol", "tiny.toml", "--out", "model"]


@pytest.mark.parametrize("export", EXPORTS)
def test_predict_reads_each_export_and_quotes_none_of_it(fitted, tmp_path, export):
    (folder := tmp_path / "notes").mkdir()
    out, model = tmp_path / "out.jsonl", fitted(tasks="finding")
    done = bench("predict", model, save(folder, EXPORTS[export]), "--out", out, "--threads", 1)
    assert f"{len(COHORT)} notes" in done.stdout, done.stderr
    assert [MARKER in note.text for note in read_notes(out)] == [True] * len(COHORT)
    name, text = next(iter(EXPORTS[export].items()))
    cut = save(folder, EXPORTS[export] | {name: text[: len(text) * 3 // 4]})
    damaged = bench("predict", model, cut, "--out", out, "--threads", 1)
    assert damaged.returncode in (0, 2), damaged.stderr
    assert not leaks(done, damaged)


@pytest.mark.parametrize("export", ["documents.csv", "tags.conll", "own.jsonl"])
def test_fit_keeps_no_cell(options, tmp_path, export):
    done = bench("fit", *options, "--data", save(tmp_path, EXPORTS[export]), "--arm", "zero-frozen")
    assert done.returncode == 0, done.stderr
    assert not leaks(done, folder="model")


def test_pretrain_keeps_no_cell_but_in_a_learned_vocabulary_which_its_card_admits(
    options, tmp_path
):
    corpus = save(tmp_path, EXPORTS["documents.csv"])
    done = bench("pretrain", *options, "--corpus", corpus)
    assert done.returncode == 0, done.stderr
    assert not leaks(done, folder="model")
    assert not any(str(tmp_path.parent).encode() in p.read_bytes() for p in Path("model").iterdir())
    done = bench("pretrain", *options, "--corpus", corpus, "--stage", "learned")
    assert leaks(done, folder="model") == [Path("model/tokenizer.json").read_text("latin-1")]
    assert "spells out the corpus's recurring words" in Path("model/README.md").read_text()
