import pytest


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    """A new folder on each call, which a property test needs for each example."""
    return lambda: tmp_path_factory.mktemp("example")
