from functools import cache

import pytest

from tests.models import cohort


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    return cohort.write(tmp_path_factory.mktemp("kinds"))


@pytest.fixture(scope="session")
def fitted(root, tmp_path_factory):
    """The folder of a model of the study, fitted once for each set of options. Do not change it."""

    @cache
    def fit(arm, split, tasks, separate):
        out = tmp_path_factory.mktemp("fitted") / "model"
        options = ["--arm", arm, "--split", split, "--tasks", tasks, *["--separate"] * separate]
        cohort.on_study("fit", root, *options, "--out", out)
        return out

    def get(arm="zero-frozen", split="single", tasks="", separate=True):
        return fit(arm, split, tasks, separate)

    return get
