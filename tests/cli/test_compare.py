import pytest
from scipy import stats
from sklearn.metrics import f1_score

from bench.leaderboards.compare import compare
from tests.leaderboards import fake
from tests.leaderboards.command import bench, saved

A, B = "org/a:zero-frozen", "b:zero-frozen"
RESULTS = fake.results({A: 0.6, B: 0.9, "c:zero-frozen": 0.7, "d:zero-frozen": "failed"})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("board"), RESULTS)


def negation(*by):
    lines = RESULTS.predictions.query("task == 'negation'").groupby(list(by))
    return lines.apply(lambda of: f1_score(of.gold, of.predicted, average="macro"))


def test_each_task_shows_the_first_row_minus_the_second(folder):
    scores = negation("encoder")
    for rows, sign, verdict in (((A, B), 1, "worse"), ((B, A), -1, "better")):
        done = bench("compare", folder, *rows)
        lines = {words[0]: words for words in map(str.split, done.stdout.splitlines()) if words}
        gap = sign * (scores["org/a"] - scores["b"])
        assert float(lines["negation"][3]) == pytest.approx(gap, abs=0.0005)
        assert lines["negation"][-1] == lines["All"][-1] == verdict
        assert lines["side"][-1] == "sparse"


def test_tasks_are_corrected_as_a_family_within_the_pair(folder):
    folds = negation("encoder", "fold")
    tasks = compare(folder, A, B, "paper", 0.02).tasks
    assert tasks["negation"].p == pytest.approx(stats.ttest_rel(folds["org/a"], folds["b"]).pvalue)
    strongest = min(tasks.values(), key=lambda each: each.p)
    assert strongest.p_holm == pytest.approx(2 * strongest.p)


@pytest.mark.parametrize(
    ("row", "cause"),
    [("b:zero-frozn", f"Did you mean {B}"), ("d:zero-frozen", "it is failed"), (A, "different")],
)
def test_a_row_that_cannot_be_compared_is_bad_usage(folder, row, cause):
    done = bench("compare", folder, A, row)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
