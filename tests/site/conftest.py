from tests.leaderboards.browser import tab  # noqa: F401
