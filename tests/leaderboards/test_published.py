"""The committed boards, which users merge their own rows into."""

import json
from dataclasses import replace
from types import SimpleNamespace

import matplotlib.style
import pytest

from bench import load_board
from bench.arms import MODES
from bench.digests import file_digest
from bench.encoders.registry import registered_encoders
from bench.leaderboards.render import figure_style
from bench.leaderboards.render.figures import plots
from bench.leaderboards.results import ProtocolRecord
from bench.leaderboards.storage.archive import read_archive
from bench.leaderboards.storage.sections import changed_sections
from bench.runs.planning.protocol import load_protocol
from bench.tasks.definition import read_suite_definition
from bench.tasks.suite import load_suite
from scripts import findings
from scripts.publish_boards import BOARDS, CLINICAL, PUBLISHED, Run
from scripts.readme_scores import REAL, SUITES


@pytest.fixture(scope="module")
def boards():
    return findings.published()


@pytest.mark.parametrize("suite", SUITES)
def test_a_board_has_only_planned_rows_under_todays_protocol_and_checkpoints(boards, suite):
    board, known = boards[suite], registered_encoders()
    assert board.rows == board.ranked
    planned = {name for run in BOARDS[suite] for name in run.rows()}
    baselines = {row.encoder for row in board.rows if row.is_baseline}
    assert baselines == set(read_suite_definition(suite)[1].baselines)
    assert board.predictions_digest == file_digest(PUBLISHED / suite / "predictions.parquet")
    for row in (row for row in board.rows if not row.is_baseline):
        assert row.name in planned or row.encoder == CLINICAL
        assert known[row.encoder].revision in (None, row.provenance.revision)

    archive, today = read_archive(PUBLISHED / suite), load_protocol("quick")
    today = today.for_suite(
        SimpleNamespace(tasks=board.suite.tasks, definition=read_suite_definition(suite)[1])
    )
    record = json.loads(today.record_with(MODES).model_dump_json())
    assert changed_sections(archive, replace(archive, protocol=ProtocolRecord(**record))) == []


@pytest.mark.parametrize("path", findings.PAGES, ids=lambda path: path.name)
def test_the_docs_have_the_boards_figures_and_name_the_rows_that_they_lack(boards, path):
    page = path.read_text(encoding="utf-8")
    assert "<!-- table: " in page
    assert page == findings.with_current_tables(page, boards), "Run `python -m scripts.findings`."


def test_the_commands_name_a_planned_row_only_if_it_has_not_been_run(boards, monkeypatch):
    made = (Run("zero-frozen", ("bert-tiny",)),)
    monkeypatch.setattr(findings, "BOARDS", {"negex": made})
    assert findings.commands(boards).startswith("| Board | Commands |\n")
    monkeypatch.setattr(findings, "BOARDS", {"negex": (*made, Run("zero-lora", ("minilm",)))})
    assert findings.commands(boards).endswith("| `zero-lora` of minilm |\n")


def test_each_listed_command_has_the_precision_of_its_rows():
    run, half = (
        Run("screen", ("a", "b")),
        dict.fromkeys(["a:zero-frozen", "a:zero-top"], "bfloat16"),
    )
    assert findings.by_precision(run, {"a:zero-top": "float32"}) == [(run, None)]
    assert findings.by_precision(run, half) == [(run, "bfloat16")]
    assert findings.by_precision(run, half | {"b:zero-top": "float32"}) == [
        (Run("zero-frozen", ("a", "b")), "bfloat16"),
        (Run("zero-top", ("a",)), "bfloat16"),
        (Run("zero-top", ("b",)), "float32"),
    ]


@pytest.mark.parametrize("suite", ["ophthalmology", "head-ct"])
def test_a_synthetic_board_is_of_todays_notes(suite):
    assert load_board(PUBLISHED / suite).suite.digest == load_suite(suite).digest


@pytest.mark.parametrize("suite", REAL)
def test_a_real_board_is_of_the_public_files_as_we_read_them_today(suite, shared_data):
    assert (
        load_board(PUBLISHED / suite).suite.digest == load_suite(suite, shared_data / suite).digest
    )


@pytest.mark.parametrize(
    ("suite", "plot"), [("e3c", plots.pretraining_size), ("ncbi-disease", plots.learning_curves)]
)
def test_the_name_of_the_score_ends_below_a_figures_legend(boards, suite, plot):
    with matplotlib.style.context(["default", figure_style.STYLE]):
        figure = plot(boards[suite])
        figure.draw_without_rendering()
    label, legend = figure.axes[0].yaxis.label, figure.legends[0]
    assert label.get_window_extent().y1 < legend.get_window_extent().y0


def test_stored_predictions_stay_under_40_megabytes():
    assert sum(path.stat().st_size for path in PUBLISHED.glob("*/predictions.parquet")) < 40e6
