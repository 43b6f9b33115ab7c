import shutil

import pytest

from bench.definitions import builtin_folder


@pytest.fixture
def content_copy(tmp_path):
    """The built-in content, to edit as a clinician would."""
    return shutil.copytree(builtin_folder("synthetic") / "ophthalmology", tmp_path / "content")
