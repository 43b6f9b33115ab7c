"""The number of workers that share a GPU by default, on a mocked machine."""

import subprocess
from types import SimpleNamespace

import pytest
import torch

from bench.cli.progress import _cheaper
from bench.encoders.conformance import examine
from bench.encoders.registry import resolve_encoder
from bench.runs.planning import gpu_sharing
from bench.runs.planning.request import Request
from bench.runs.planning.resources import Resources
from bench.training.runtime import Runtime

GB = 10**9
ALONE = Resources(Runtime("cuda", "bfloat16", 16), 1)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    monkeypatch.setattr(gpu_sharing, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(gpu_sharing, "_GROUPS", tmp_path)

    def install(free=140, host=128, cores=16, modes=b"Default\nDefault\n"):
        def nvidia_smi(command, **options):
            if isinstance(modes, Exception):
                raise modes
            return SimpleNamespace(stdout=modes)

        memory = SimpleNamespace(available=host * GB)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (free * GB, 140 * GB))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
        monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
        monkeypatch.setattr(gpu_sharing.psutil, "virtual_memory", lambda: memory)
        own = SimpleNamespace(memory_info=lambda: SimpleNamespace(rss=GB))
        monkeypatch.setattr(gpu_sharing.psutil, "Process", lambda: own)
        monkeypatch.setattr(gpu_sharing.joblib, "cpu_count", lambda: cores)
        monkeypatch.setattr(gpu_sharing.subprocess, "run", nvidia_smi)

    return install


@pytest.mark.parametrize(
    ("limits", "workers"),
    [
        ({}, 8),
        ({"cores": 64}, 8),
        ({"free": 80}, 5),
        ({"free": 24}, 1),
        ({"free": 6}, 1),
        ({"host": 13}, 2),
        ({"cores": 6}, 3),
        ({"cores": 1}, 1),
        ({"modes": b"Default\r\n"}, 8),
        ({"modes": b"Default\nExclusive_Process\n"}, 1),
        ({"modes": b""}, 1),
        ({"modes": FileNotFoundError()}, 1),
        ({"modes": subprocess.TimeoutExpired("nvidia-smi", 20)}, 1),
    ],
)
def test_the_scarcest_resource_decides(machine, limits, workers):
    machine(**limits)
    assert ALONE.fitted(Request(("bert",)), 600, 4 * GB).workers == workers


@pytest.mark.parametrize(("device", "used"), [("cuda", "cuda:0"), ("cuda:2", "cuda:2")])
def test_the_workers_keep_to_one_gpu(machine, device, used):
    machine()
    shared = Resources(Runtime(device, "bfloat16", 16), 1).fitted(Request(("bert",)), 600, GB)
    assert shared.runtimes() == [Runtime(used, "bfloat16", 1)] * 8


def test_a_short_run_keeps_its_threads(machine):
    machine()
    assert ALONE.fitted(Request(("bert",)), 5, GB) == ALONE


@pytest.mark.parametrize("asked", [{"workers": 1}, {"pretraining_processes": 2}])
def test_what_was_asked_for_stands(machine, asked):
    machine()
    assert ALONE.fitted(Request(("bert",), **asked), 600, GB) == ALONE


@pytest.mark.parametrize(
    ("device", "workers", "speedup"),
    [("cpu", 8, 8), ("cuda", 1, 1), ("cuda:0", 8, 2), ("cuda", 3, 3), ("cuda", 16, 8)],
)
def test_the_estimate_counts_what_sharing_a_gpu_gains(machine, device, workers, speedup):
    machine()
    assert Resources(Runtime(device, "float32", 1), workers).speedup == speedup


@pytest.mark.parametrize(("device", "named"), [("cuda:0", True), ("cuda", False), ("mps", False)])
def test_a_long_plan_names_the_gpus_that_it_leaves_idle(machine, device, named):
    machine()
    study = SimpleNamespace(request=SimpleNamespace(like="board"))
    plan = SimpleNamespace(study=study, resources=Resources(Runtime(device, "float32", 1), 8))
    assert ("--device cuda --workers 8 uses all 4 GPUs" in _cheaper(plan)) == named


@pytest.mark.parametrize(
    ("groups", "files", "workers"),
    [
        ("0::/", {"memory.max": "max"}, 8),
        ("0::/", {"memory.max": 20 * GB}, 3),
        ("0::/job/step", {"job/memory.max": 16 * GB, "job/step/memory.max": "max"}, 2),
        ("5:cpu:/job\n4:memory:/job", {"memory/job/memory.limit_in_bytes": 16 * GB}, 2),
        ("4:memory:/docker/unseen", {"memory/memory.limit_in_bytes": 8 * GB}, 1),
    ],
)
def test_a_container_or_a_slurm_job_limits_the_memory(machine, tmp_path, groups, files, workers):
    machine()
    for name, content in {"cgroup": groups, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert ALONE.fitted(Request(("bert",)), 600, 4 * GB).workers == workers


def test_documents_and_code_from_outside_transformers_keep_one_worker(checkpoint):
    def tasks(*kinds):
        return [SimpleNamespace(kind=kind) for kind in kinds]

    bert = examine(*resolve_encoder(str(checkpoint())))
    assert gpu_sharing.may_share([bert], tasks("span", "entities"))
    assert not gpu_sharing.may_share([bert], tasks("span", "multi-label"))
    config = bert.adapter.checkpoint.config
    config.__class__ = type("Registered", (type(config),), {"__module__": "__main__"})
    assert not gpu_sharing.may_share([bert], tasks("span"))
