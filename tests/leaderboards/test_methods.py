import re
import shlex
from dataclasses import replace

from bench.arms import MODES
from bench.leaderboards.methods import files
from bench.leaderboards.papers import unanswered
from bench.leaderboards.render import markdown, wording
from bench.leaderboards.results import RowRecord
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.storage import store
from bench.leaderboards.storage.archive import from_results
from bench.runs.planning.protocol import load_protocol
from tests.leaderboards import fake


def board_of(rows, statistics="jackknife", **options):
    results = fake.results(rows, **options)
    made = {"source": "maker/model_1", "revision": "c0ffee" * 6, "precision": "bfloat16"}
    results = replace(results, protocol=load_protocol("quick").record_with(MODES))
    return build_board(from_results(fake.with_provenance(results, **made)), statistics)


def test_each_statement_follows_the_record():
    folds = files.markdown(board_of({"a:zero-top": 0.8, "a:zero-frozen": 0.7}, cap=3))
    for fact in (
        "notes of 120 patients",
        "over 5 folds of patients",
        "revision c0ffeec0ffee",
        "top had learning rate 0.001",
        "and 300 steps",
        "layers 2",
        "bfloat16",
        "variance between folds",
        "Holm's method over 1 pair of rows",
        "at most 3 examples of a patient",
    ):
        assert fact in folds
    assert not re.search("synthetic|unfrozen|pretrain|baseline", folds)

    options = {"folds": 1, "seeds": (0, 4), "split": "after=2021-01-01", "synthetic": True}
    later = files.markdown(board_of({"a:zero-frozen": 0.8, "b:zero-frozen": "failed"}, **options))
    for fact in ("synthetic notes", "from 2021-01-01 on", "seeds 0 and 4", "b:zero-frozen: failed"):
        assert fact in later
    assert not re.search("folds|Holm|We ran b", later)
    assert "bootstrap" in files.markdown(board_of({"a:zero-frozen": 0.8}, "paper"))


def test_texts_are_not_passed_off_as_patients(tmp_path):
    rows = {"a:zero-frozen": 0.8}
    assert "patient id" not in files.markdown(board_of(rows, anonymous_notes=0))
    store.add_results(tmp_path, fake.results(rows), figures=False)
    assert "whether its notes had patient ids" in (tmp_path / "methods.md").read_text()
    store.add_results(tmp_path, fake.results(rows, anonymous_notes=7), figures=False)
    assert "7 notes had no patient id" in (tmp_path / "methods.md").read_text()


def test_a_generated_corpus_has_its_limit_named():
    board = board_of({"a:large-frozen": 0.8}, synthetic=True, corpus_digest="c1")
    assert "generated corpus to 2,000 patients" in files.markdown(board)


def test_a_pretraining_that_was_cut_off_is_named():
    rows = {"a:large-frozen": 0.8, "a:small-frozen": 0.8}
    text = files.markdown(build_board(from_results(fake.results(rows))))
    assert "For a:large-frozen: pretraining was cut off at the protocol's 512 steps" in text


def test_a_modes_unrecorded_settings_are_the_protocols_defaults():
    for mode in MODES:
        fields = type(load_protocol("quick").settings.training("span", mode)).model_fields
        assert dict(mode.defaults) == {name: fields[name].default for name, _ in mode.defaults}


def test_every_citation_has_one_entry_whatever_the_names():
    made = {"source": "a{/%_", "revision": "1"}
    board = build_board(from_results(fake.with_provenance(fake.awkward_results(), **made)))
    bibtex = files.bibtex(board)
    keys = re.findall(r"^@\w+\{([a-z0-9-]+),$", bibtex, re.MULTILINE)
    cited = ",".join(re.findall(r"\\cite\{(.*?)\}", files.latex(board))).split(",")
    assert sorted(keys) == sorted(set(cited))
    assert sum(key.startswith("encoder") for key in keys) == len(fake.AWKWARD)
    assert bibtex.count("{") == bibtex.count("}")
    assert "<script>" not in files.markdown(board) + board._repr_html_()


def test_a_users_own_methods_file_is_kept(tmp_path):
    (tmp_path / "methods.md").write_text("Mine")
    for name in "ab":
        store.add_results(tmp_path, fake.results({f"{name}:zero-frozen": 0.8}), figures=False)
    assert (tmp_path / "methods.md").read_text() == "Mine"
    assert "We ran b" in (tmp_path / "methods.tex").read_text()


def test_a_small_board_gives_one_line_to_what_it_does_not_answer():
    board = board_of({"a:zero-frozen": 0.7, "a:zero-unfrozen": 0.9})
    text = markdown.document(board)
    assert (text.count("Not answered"), text.count("bench run --")) == (1, 2)
    assert "**Fine-tuning against a frozen encoder.** Better" in text
    assert "How much unlabelled text" not in text
    clinical, own = (shlex.split(run) for run in unanswered.command(board).split(" && "))
    assert "bio-clinicalbert" in clinical
    arms = own[own.index("--arms") + 1].split(",")
    assert set(arms) == {"zero", "small", "medium", "large", "scratch", "learned"}
    assert {"--corpus", "CORPUS", "--out", "BOARD"} < set(own)


def test_a_released_baselines_command_loses_its_unrelated_encoder():
    stored = "bench run --encoder 'a b=x' --suite s --arms zero-frozen --baselines lstm"
    made = {"domain": "none", "status": "complete", "provenance": {"command": stored}}
    row = RowRecord(encoder="lstm", arm="baseline", **made)
    assert wording.command(row) == "bench run --suite s --baselines lstm"
