import base64
import json
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from bench.errors import BenchError
from bench.leaderboards.results import SCHEMA
from bench.leaderboards.storage import store
from bench.leaderboards.storage.archive import from_results, write_archive
from tests.leaderboards import fake

A, B = "a:zero-frozen", "b:zero-frozen"


def add(folder, rows, **options):
    return store.add_results(folder, fake.results(rows, **options), figures=False)


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in files}


def test_a_board_has_the_promised_files_and_fields(tmp_path):
    results = fake.results({A: 0.9, B: 0.7, "c:zero-frozen": "incomplete"})
    board = store.add_results(tmp_path, results)
    assert store.load_board(str(tmp_path)) == board
    assert {"leaderboard.md", "leaderboard.csv", "index.html"} < contents(tmp_path).keys()
    stored = json.loads((tmp_path / "leaderboard.json").read_text())
    assert stored["format"] == 1
    assert stored["rows"][0]["rank"] == [1, 1]
    assert {"score", "low", "high", "n"} <= stored["rows"][0]["tasks"]["side"].keys()
    assert {"a": A, "b": B, "verdict": "better"}.items() <= stored["comparisons"][0].items()
    lines = pd.read_parquet(tmp_path / "predictions.parquet")
    assert list(lines.columns) == SCHEMA.names
    assert lines.label.isna().all()
    assert list(lines.predicted) == list(results.predictions.predicted)
    assert all(map(np.array_equal, lines.probabilities, results.predictions.probabilities))
    table = pd.read_csv(tmp_path / "leaderboard.csv")
    assert list(table.score[:2]) == pytest.approx([row.score for row in board.ranked], abs=1e-12)


def test_a_board_with_no_complete_row_can_be_written_and_added_to(tmp_path):
    assert store.add_results(tmp_path, fake.results({A: "incomplete"})).rows[0].score is None
    assert add(tmp_path, {A: 0.9}).rows[0].status == "complete"


def test_rows_added_one_by_one_give_the_board_of_all_at_once(tmp_path):
    add(tmp_path / "steps", {B: 0.7, A: "incomplete"})
    stepwise = add(tmp_path / "steps", {A: 0.9})
    assert stepwise == add(tmp_path / "once", {A: 0.9, B: 0.7})


def test_the_patients_that_rows_share_are_not_stored_again_for_each(tmp_path):
    def stored(encoders):
        rows = {f"{encoder}:zero-frozen": 0.9 for encoder in encoders}
        results = fake.results(rows, tasks={"negation": {"no": 16_000, "yes": 8_000}})
        write_archive(tmp_path, from_results(results))
        columns = pq.read_metadata(tmp_path / "predictions.parquet").row_group(0)
        return columns.column(SCHEMA.names.index("patient")).total_compressed_size

    assert stored("abcd") < 2 * stored("a")


@pytest.mark.parametrize("status", ["incomplete", "failed", "unsupported"])
def test_a_complete_row_is_never_replaced_by_one_that_is_not(tmp_path, status):
    assert add(tmp_path, {A: 0.9}) == add(tmp_path, {A: status})


def test_another_seed_joins_the_row_and_repeating_it_changes_nothing(tmp_path):
    both = add(tmp_path / "both", {A: 0.8}, seeds=(0, 1)).rows[0]
    add(tmp_path, {A: 0.8}, seeds=(0,))
    joined = add(tmp_path, {A: 0.8}, seeds=(1,))
    row = joined.rows[0]
    assert (row.score, row.low, row.provenance.seeds) == (both.score, both.low, (0, 1))
    assert [line[-8:] for line in row.provenance.command.splitlines()] == ["--seed 0", "--seed 1"]
    assert add(tmp_path, {A: 0.8}, seeds=(0,)) == joined


def test_repeating_a_run_rewrites_nothing_and_new_rows_remove_stale_figures(tmp_path):
    results = fake.results({A: 0.7, "a:zero-unfrozen": 0.9})
    store.add_results(tmp_path, results)
    before = contents(tmp_path)
    assert "contrasts.png" in before
    store.add_results(tmp_path, results)
    assert contents(tmp_path) == before
    add(tmp_path, {B: 0.8})
    assert "contrasts.png" not in contents(tmp_path)


def other_protocol(results, name="quick", **sections):
    changes = {"name": name, "digest": str(sections), "settings": fake.SETTINGS | sections}
    return replace(results, protocol=results.protocol.model_copy(update=changes))


PLANNED = fake.results({"a:large-frozen": "incomplete"})


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        (fake.results({B: "incomplete"}, digest="s2"), "other data"),
        (fake.results({B: "incomplete"}, digest="s2", name="negex"), "suite made-up, not negex"),
        (fake.results({B: "incomplete"}, corpus_digest="c2"), "another corpus"),
        (fake.results({B: "incomplete"}, tasks={"side": fake.TASKS["side"]}), "another task list"),
        (other_protocol(PLANNED, frozen={"rates": [1.0]}), "other settings"),
        (other_protocol(PLANNED, window=8), "other settings"),
        (other_protocol(PLANNED, "paper", window=8), "protocol quick, not paper"),
        (fake.with_provenance(PLANNED, fingerprint="retrained"), "other weights"),
    ],
)
def test_results_that_do_not_belong_together_are_never_mixed(tmp_path, results, cause):
    add(tmp_path, {A: 0.9}, corpus_digest="c1")
    add(tmp_path, {B: "failed"})
    before = contents(tmp_path)
    store.check_addable(tmp_path, PLANNED)
    for attempt in (store.check_addable, store.add_results):
        with pytest.raises(BenchError, match=f"{cause}.*--out"):
            attempt(tmp_path, results)
    assert contents(tmp_path) == before


def test_a_section_binds_a_board_only_once_a_row_uses_it(tmp_path):
    add(tmp_path, {A: 0.9})
    tuned = other_protocol(fake.results({"a:zero-unfrozen": 0.9}), unfrozen={"rates": [1.0]})
    board = store.add_results(tmp_path, tuned, figures=False)
    assert list(board.protocol.settings["unfrozen"]["rates"]) == [1.0]

    frozen = other_protocol(fake.results({B: 0.7}), unfrozen={"rates": [2.0]}, later={"depth": 2})
    assert store.add_results(tmp_path, frozen, figures=False).protocol == board.protocol
    with pytest.raises(BenchError, match=r"\[unfrozen\]"):
        store.check_addable(tmp_path, other_protocol(tuned, unfrozen={"rates": [2.0]}))


@pytest.mark.parametrize("name", ["index.html", "leaderboard.json", "predictions.parquet"])
def test_files_of_someone_else_are_not_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    for attempt in (store.check_addable, store.add_results):
        with pytest.raises(BenchError, match="--out"):
            attempt(tmp_path, PLANNED)
    assert (tmp_path / name).read_text() == "mine"


def test_a_page_offers_figures_once_they_are_drawn_and_never_a_users_own_methods(tmp_path):
    def offered():
        text = (tmp_path / "index.html").read_text("utf-8")
        found = re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', text)
        return {name: base64.b64decode(content) for name, content in found}

    results = fake.results({A: 0.7, "a:zero-unfrozen": 0.9})
    (tmp_path / "methods.md").write_text("Private")
    store.add_results(tmp_path, results, figures=False)
    assert b"We ran a" in offered()["methods.md"]
    assert not [name for name in offered() if name.endswith(".svg")]
    store.add_results(tmp_path, results)
    on_disk = {name: content for name, (_, content) in contents(tmp_path).items()}
    assert {name for name, content in offered().items() if content == on_disk[name]} == {
        *("leaderboard.csv", "leaderboard.md", "tables.md", "tables.tex", "methods.tex"),
        *("methods.bib", "contrasts.svg", "reliability.svg"),
    }


def test_checking_creates_nothing_and_refuses_a_file(tmp_path):
    store.check_addable(tmp_path / "new" / "board", PLANNED)
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(BenchError, match="not a folder"):
        store.check_addable(tmp_path / "file" / "board", PLANNED)


def test_predictions_that_cannot_be_scored_leave_the_board_as_it_was(tmp_path):
    add(tmp_path, {A: 0.9})
    before, results = contents(tmp_path), fake.results({B: 0.8})
    with pytest.raises(BenchError, match="cannot be compared"):
        store.add_results(tmp_path, replace(results, predictions=results.predictions[1:]))
    assert contents(tmp_path) == before


@pytest.mark.parametrize("last", ["leaderboard.md", "index.html", "leaderboard.json"])
def test_a_kill_between_two_files_leaves_a_usable_board(tmp_path, monkeypatch, last):
    add(tmp_path, {A: 0.9})
    write = store.write_text

    def die(path, text):
        if path.name == last:
            raise KeyboardInterrupt
        write(path, text)

    with monkeypatch.context() as patch:
        patch.setattr(store, "write_text", die)
        with pytest.raises(KeyboardInterrupt):
            add(tmp_path, {B: 0.7})
    assert [row.name for row in store.load_board(tmp_path).ranked] == [A, B]
    add(tmp_path, {B: 0.7})
    assert B in (tmp_path / "index.html").read_text()
    assert B in (tmp_path / "leaderboard.json").read_text()


def test_runs_that_share_a_folder_lose_no_rows(tmp_path):
    names = [f"e{number}:zero-frozen" for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: add(tmp_path, {name: 0.8}), names))
    assert sorted(row.name for row in store.load_board(tmp_path).ranked) == names


def test_a_flipped_byte_in_the_predictions_is_noticed(tmp_path):
    add(tmp_path, {A: 0.9})
    content = bytearray((tmp_path / "predictions.parquet").read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "predictions.parquet").write_bytes(content)
    with pytest.raises(BenchError, match="damaged"):
        store.load_board(tmp_path)


@pytest.mark.parametrize(
    ("text", "cause"), [('{"format": 2}', "format 2.*Upgrade"), ("[]", "damaged"), ("{", "damaged")]
)
def test_a_board_that_cannot_be_read_says_why(tmp_path, text, cause):
    (tmp_path / "leaderboard.json").write_text(text)
    with pytest.raises(BenchError, match=cause):
        store.load_board(tmp_path)
