import pytest

from bench.leaderboards.board import Comparison, LearningCurve
from bench.leaderboards.render import curves, figures, markdown
from bench.leaderboards.scoring.build import build_board
from bench.leaderboards.scoring.curves import savings
from bench.leaderboards.storage import store
from bench.leaderboards.storage.archive import from_results
from tests.leaderboards import fake


def saving(gaps, reach=0.02, flat_from=400):
    """What `a` saves, if its points at 25, 100 and 400 patients lead b@400 by `gaps`."""
    a = LearningCurve(encoder="a", arm="x", points={n: f"a@{n}" for n in (25, 100, 400)})
    b = LearningCurve(encoder="b", arm="x", points={n: f"b@{n}" for n in (flat_from, 400)})
    pairs = [
        (row, other, gap)
        for row, gap in zip(a.points.values(), gaps, strict=True)
        for other in b.points.values()
    ]
    pairs += [(f"b@{flat_from}", "b@400", 0), ("a@25", "a@400", -0.1), ("a@100", "a@400", -0.1)]
    comparisons = [
        Comparison(
            a=row,
            b=other,
            difference=gap,
            low=gap - reach,
            high=gap + reach,
            p=0,
            p_holm=0,
            verdict="better" if gap > reach else "inconclusive",
        )
        for row, other, gap in pairs
    ]
    return next((each for each in savings([a, b], comparisons) if each.a == "a:x"), None)


def test_a_saving_is_read_off_straight_lines_over_the_log_of_size():
    found = saving([-0.04, 0.04, 0.1])
    assert (found.a, found.b, found.patients) == ("a:x", "b:x", 400)
    # Halfway from 25 to 100 on a log scale is 50. The limits lie a quarter of the way either side.
    assert (found.low, found.needed, found.high) == pytest.approx((25 * 2**0.5, 50, 50 * 2**0.5))


def test_a_curve_is_never_extended_and_a_lucky_early_point_does_not_count():
    assert saving([-0.1, -0.05, 0.01]) is None
    assert saving([0.05, 0.1, 0.2]).high == 25
    assert saving([0.01, -0.04, 0.04]).needed == pytest.approx(200)


def test_patients_that_bought_the_other_curve_nothing_are_not_saved():
    assert saving([0.05, 0.1, 0.2], flat_from=25) is None
    assert saving([-0.04, 0.04, 0.1], flat_from=100).patients == 100


def test_the_tables_by_label_leave_out_the_points_of_a_curve():
    results = fake.documents({"a:zero-frozen": 2, "a:zero-frozen@10": 1})
    tables = markdown.paper_tables(build_board(from_results(results)))
    assert "F1 by label" in tables
    assert "@10" not in tables


def test_a_board_shows_curves_and_keeps_their_rows_out_of_the_papers_tables(tmp_path):
    sizes = {"@10": 0.6, "@30": 0.75, "": 0.9}
    rows = {f"a:zero-frozen{size}": chance for size, chance in sizes.items()}
    rows |= {f"b:zero-frozen{size}": chance - 0.2 for size, chance in sizes.items()}
    rows |= {"majority:baseline@10": 0.5, "a:large-frozen@10": 0.6}
    board = store.add_results(tmp_path, fake.results(rows, train_patients=72))
    ((sentence,), (found,)) = curves.savings(board), [s for s in board.savings if s.patients == 72]
    assert 10 < found.low < found.needed < found.high < 72
    assert f"a:zero-frozen saves about {72 - round(found.needed)} labelled patients" in sentence
    for name in ("leaderboard.md", "index.html"):
        assert sentence in (tmp_path / name).read_text()
    assert sentence in markdown.summary(board)
    assert "pretraining-size" not in figures.names(board)
    assert (tmp_path / "figures" / "learning-curves.svg").exists()
    assert "majority" not in (tmp_path / "tables.md").read_text()
    assert not any("@" in each.a + each.b for each in board.contrasts)
