import shutil
from pathlib import Path

import pytest

from bench.encoders.conformance import examine
from bench.encoders.registry import resolve_encoder
from bench.errors import BenchError
from tests import tiny

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "encoders"


def install(folder, old="", new=""):
    code = shutil.copytree(EXAMPLE, folder / "encoders") / "trigram_gru.py"
    assert old in code.read_text()
    code.write_text(code.read_text().replace(old, new))


def test_the_worked_example_learns_and_skips_the_arms_it_cannot_do(run, tmp_path):
    install(tmp_path)
    (tmp_path / "longer.toml").write_text(
        'extends = "tiny.toml"\nunfrozen = { rates = [1e-2], min_steps = 30, max_steps = 30 }'
    )
    board = run(
        encoders="trigram-gru", protocol="longer.toml", arms="zero,small-frozen,random-frozen"
    )
    rows = {row.arm: row for row in board.rows}
    assert rows["zero-frozen"].status == "complete"
    assert rows["zero-unfrozen"].score > 0.9
    assert rows["small-frozen"].status == rows["random-frozen"].status == "unsupported"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("mask.sum(1).cpu()", "[ids.shape[1]] * len(ids)", "change with its padding"),
        ("torch.manual_seed(0)", "pass", "the same weights on every call"),
        ("return vectors", "return vectors.mean(1)", "one vector per token"),
        (", text))", ", text[:500]))", "must not truncate"),
        ("m.span()", "(m.start(), m.end() + 9)", "offsets must be in order and inside"),
        ("(Adapter)", "", "must be a subclass of bench.Adapter"),
        ("import zlib", "import zlibb", "ModuleNotFoundError"),
    ],
)
def test_an_adapter_that_breaks_the_contract_is_told_how(tmp_path, old, new, cause):
    install(tmp_path, old, new)
    with pytest.raises(BenchError, match=cause):
        examine(*resolve_encoder(str(tmp_path / "encoders" / "trigram-gru.toml")))


def test_a_failed_job_marks_its_row_without_quoting_it_and_the_others_go_on(run, tmp_path):
    # Only the protocol's batches, of 7 windows, spring the trap.
    trap = f"assert not (self.training and len(ids) == 7), '{tiny.SECRET}'; return vectors"
    install(tmp_path, "return vectors", trap)
    (tmp_path / "odd.toml").write_text('extends = "tiny.toml"\nunfrozen.batches = [7]')
    notices = []
    board = run(encoders="trigram-gru", protocol="odd.toml", arms="zero", notify=notices.append)
    rows = {row.arm: row for row in board.rows}
    assert [rows[arm].status for arm in ("baseline", "zero-frozen", "zero-unfrozen")] == [
        "complete",
        "complete",
        "failed",
    ]
    assert "AssertionError at trigram_gru.py" in rows["zero-unfrozen"].notices[-1]
    assert tiny.SECRET not in board.model_dump_json() + "".join(notices)
