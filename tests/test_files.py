import errno

import pytest

from bench.files import atomic


@pytest.mark.parametrize("named", [False, True])
def test_a_failed_write_names_the_users_file_and_leaves_the_old_one(tmp_path, named):
    path = tmp_path / "notes.jsonl"
    path.write_text("old")
    with pytest.raises(OSError, match="No space") as caught, atomic(path) as partial:
        raise OSError(errno.ENOSPC, "No space left on device", str(partial) if named else None)
    assert caught.value.filename == str(path)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(path.name, "old")]
