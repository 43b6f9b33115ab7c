"""Vectors on disk: whatever an interruption leaves, going on gives those of an unbroken call."""

import itertools
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bench.training import batches
from bench.training.batches import seconds_spent, write_vectors
from bench.training.runtime import Runtime

ROWS = np.random.default_rng(0).permutation(150)
BATCH = Runtime().rows_at_once
FIRST = ROWS[:BATCH].tolist()


def vectors(rows):
    """One to three vectors a row, as a window has one for each token."""
    return np.outer(rows.repeat(rows % 3 + 1) + 1, [1, -0.5]).astype(np.float32)


def write(path, rows=ROWS, stop_after=None, scale=1):
    """Return the rows that were encoded, before Ctrl-C if it comes after so many batches."""
    encoded, progress = [], path.parent

    def run(batch):
        if len(encoded) == stop_after:
            raise KeyboardInterrupt
        encoded.append(batch.tolist())
        return torch.from_numpy(vectors(batch) * scale)

    if stop_after is None:
        write_vectors(path, progress, run, rows, Runtime())
        assert path.read_bytes() == (vectors(rows) * scale).tobytes()
    else:
        with pytest.raises(KeyboardInterrupt):
            write_vectors(path, progress, run, rows, Runtime())
    return list(itertools.chain(*encoded))


@pytest.mark.parametrize("stops", [(0,), (1,), (4,), (2, 0, 1, 3)])
def test_only_the_first_batch_is_encoded_again(tmp_path, stops):
    tries = [write(tmp_path / "vectors", stop_after=each) for each in (*stops, None, None)]
    assert all(rows[:BATCH] == FIRST for rows in tries if rows)
    assert [row for rows in tries for row in rows[BATCH:]] == ROWS[BATCH:].tolist()


DAMAGE = {
    "cut": lambda data, at: data[:at],
    "zeros": lambda data, at: data[:at].ljust(len(data) + 64, b"\0"),
    "flipped": lambda data, at: data[:at] + bytes([data[at] ^ 255]) + data[at + 1 :],
}


@given(st.sampled_from(list(DAMAGE)), st.sampled_from(["vectors", "*.journal"]), st.data())
def test_damage_changes_no_vector_and_is_mended(damage, name, data):
    with TemporaryDirectory() as folder:
        write(path := Path(folder, "vectors"), stop_after=3)
        (file,) = Path(folder).glob(name)
        at = data.draw(st.integers(0, file.stat().st_size - 1))
        file.write_bytes(DAMAGE[damage](file.read_bytes(), at))
        write(path)
        assert write(path) == FIRST
        assert 0 < seconds_spent(Path(folder)) < np.inf


def test_the_batches_before_a_torn_one_are_kept(tmp_path):
    write(path := tmp_path / "vectors", stop_after=3)
    path.write_bytes(path.read_bytes()[:-1])
    assert write(path) == FIRST + ROWS[2 * BATCH :].tolist()


def test_the_batches_of_other_rows_are_not_kept(tmp_path):
    write(path := tmp_path / "vectors")
    assert write(path, ROWS[::-1]) == ROWS[::-1].tolist()


def test_the_batches_of_other_weights_or_another_rounding_are_not_kept(tmp_path):
    write(path := tmp_path / "vectors", stop_after=3)
    assert write(path, scale=1 + 2**-22) == FIRST + ROWS.tolist()


def test_the_time_of_every_try_counts_but_not_that_between_them(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    write(tmp_path / "vectors", stop_after=2)
    batches.time.monotonic()
    write(tmp_path / "vectors")
    assert seconds_spent(tmp_path) == np.ceil(len(ROWS) / BATCH)
