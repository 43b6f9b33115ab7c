"""The scripts of action.yml, and the manual's for other CI, run by bash in an empty repository."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from safetensors.torch import load_file, save_file

from bench import run
from tests import tiny
from tests.leaderboards.command import bench

pytestmark = pytest.mark.skipif(
    os.name == "nt" or not (shutil.which("bash") and shutil.which("git")),
    reason="the action needs bash and git",
)

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
MANUAL = (ROOT / "docs" / "gating.md").read_text("utf-8")
STEPS = ACTION["runs"]["steps"]

AWKWARD = """a b 'c' "d" $(touch planted) `touch planted` * ; x=1"""
INPUTS = {
    "baseline": f"-old {AWKWARD}",
    "encoder": f"new {AWKWARD}\n",
    "data": f"notes {AWKWARD}.jsonl",
    "columns": "text=the $BODY",
    "junit": f"reports {AWKWARD}/gate.xml",
}
PROTOCOL = """
extends = "smoke"
patients = 1000
documents = { length = 16, frozen = { rates = [0.3], max_steps = 20, max_evaluations = 1 } }
"""
# Stands for the installed command. It hands each call to this process, which has torch loaded.
FORWARDER = """#!/usr/bin/env bash
printf '%s\\0' "$@" > "$RUNNER_TEMP/arguments"
printenv > "$RUNNER_TEMP/environment-$1"
echo forwarded
read -r status
exit "$status"
"""


@pytest.fixture(scope="module")
def committed(tmp_path_factory, checkpoint):
    """A repository with a checkpoint, notes whose first word gives the label, and a baseline."""
    folder = tmp_path_factory.mktemp("repository")
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    weights = shutil.copytree(checkpoint(), folder / INPUTS["encoder"].strip())
    notes = [
        {"id": f"n{n}", "patient": f"p{n}", "the $BODY": f"{word} {tiny.SECRET}", "labels": [word]}
        for n, word in enumerate(["edema", "bleed"] * 20)
    ]
    (protocol := tmp_path_factory.mktemp("elsewhere") / "own.toml").write_text(PROTOCOL)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bench.leaderboards.render.figures.write_missing", lambda *_: None)
        board = run(
            f"ours={weights}",
            data=tiny.write_lines(folder / INPUTS["data"], notes),
            columns={"text": "the $BODY"},
            protocol=protocol,
            arms="zero-frozen",
            baselines="none",
            out=folder / INPUTS["baseline"],
            cache=protocol.with_name("cache"),
            workers=1,
        )
    assert board.rows[0].score > 0.9
    return folder


@pytest.fixture(autouse=True)
def runner(committed, tmp_path, monkeypatch, quick_runs):
    """The environment of a job that has checked the repository out and installed `bench`."""
    monkeypatch.chdir(shutil.copytree(committed, tmp_path / "work"))
    temporary = tmp_path / "runner temp"
    (command := temporary / "bench/venv/bin/bench").parent.mkdir(parents=True)
    command.write_text(FORWARDER)
    command.chmod(0o755)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(temporary / "summary.md"))
    return {
        "PATH": os.environ["PATH"],
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_OUTPUT": str(temporary / "output"),
        "RUNNER_TEMP": str(temporary),
    }


def bash(script, environment, *flags):
    """Run `script`, answer its calls of `bench`, and return its exit status."""
    words = ["bash", "--noprofile", "--norc", *flags, "-c", script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=environment, **pipes) as shell:
        for _ in shell.stdout:
            arguments = Path(environment["RUNNER_TEMP"], "arguments").read_text().split("\0")[:-1]
            done = bench(*arguments)
            assert tiny.SECRET not in done.stdout + done.stderr
            print(done.returncode, file=shell.stdin, flush=True)
    return shell.returncode


def action(runner, **changes):
    """Run the action's scripts as GitHub does, but for the installation. Return the status."""
    inputs = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
    inputs |= INPUTS | {name.replace("_", "-"): value for name, value in changes.items()}
    context = {f"inputs.{name}": value for name, value in inputs.items()}
    for step in (step for step in STEPS if "run" in step and step["id"] != "install"):
        (output := Path(runner["GITHUB_OUTPUT"])).write_text("")
        own = {k: context[re.fullmatch(r"\${{ (\S+) }}", v)[1]] for k, v in step["env"].items()}
        status = bash(step["run"], runner | own, "-eo", "pipefail")
        assert not list(Path().rglob("planted"))
        if status:
            return status
        pairs = (line.split("=", 1) for line in output.read_text().splitlines())
        context |= {f"steps.{step['id']}.outputs.{name}": value for name, value in pairs}
    return 0


def reports(junit=INPUTS["junit"]):
    """The job summary, and each test case's name with its failure or error."""
    cases = ElementTree.parse(junit).iter("testcase")
    found = {c.get("name"): [each.tag for each in c if each.tag != "system-out"] for c in cases}
    return Path(os.environ["GITHUB_STEP_SUMMARY"]).read_text(), found


def holding_notes(runner):
    files = (path for path in Path(runner["RUNNER_TEMP"]).rglob("*") if path.is_file())
    return [path for path in files if tiny.SECRET.encode() in path.read_bytes()]


def damage(folder):
    """Make every word look alike. The checkpoint still loads."""
    weights = load_file(path := Path(folder, "model.safetensors"))
    weights["bert.embeddings.word_embeddings.weight"].zero_()
    save_file(weights, path, {"format": "pt"})


def test_an_unchanged_checkpoint_passes_and_then_a_damaged_one_fails(runner):
    assert action(runner) == 0
    assert reports() == ("## Gate passed. Rows: 1 passing.\n", {"ours:zero-frozen": []})
    assert not holding_notes(runner)
    assert (
        "HF_HUB_DISABLE_IMPLICIT_TOKEN=1"
        in Path(runner["RUNNER_TEMP"], "environment-run").read_text()
    )

    damage(INPUTS["encoder"].strip())
    assert action(runner) == 1
    summary, cases = reports()
    assert cases == {"ours:zero-frozen": ["failure"]}
    assert re.search(r"Gate failed.*\| fail +\| ours:zero-frozen .*fell by more", summary, re.S)
    assert not holding_notes(runner)


def test_margins_reach_the_gate_and_jobs_are_kept_only_on_request(runner):
    damage(INPUTS["encoder"].strip())
    lenient = {"margin": "1", "task_margin": "1", "max_drop": "1"}
    assert action(runner | {"HF_TOKEN": "made-up"}, cache_notes_and_weights="true", **lenient) == 0
    jobs = Path(runner["RUNNER_TEMP"], "bench", "jobs")
    assert {jobs in path.parents for path in holding_notes(runner)} == {True}
    # With a token the checkpoint may be private, so it must not land in the cached folder.
    assert "HF_HUB_CACHE" not in Path(runner["RUNNER_TEMP"], "environment-run").read_text()


def test_a_failed_training_ends_in_a_failed_gate_with_its_reports(runner, monkeypatch):
    monkeypatch.setattr("bench.training.assembly.choose", lambda *_, **__: {}[tiny.SECRET])
    assert action(runner) == 1
    summary, cases = reports()
    assert cases == {"ours:zero-frozen": ["failure"]}
    assert "failed in the candidate" in summary


def test_a_run_that_fails_after_its_last_row_fails_the_job(runner, monkeypatch):
    monkeypatch.setattr("bench.leaderboards.render.figures.write_missing", lambda *_: 1 / 0)
    assert action(runner) == 1
    assert reports()[1] == {"ours:zero-frozen": []}


def test_a_checkpoint_that_cannot_be_loaded_fails_with_reports(runner):
    Path(INPUTS["encoder"].strip(), "model.safetensors").write_bytes(b"cut short")
    assert action(runner) == 2
    summary, cases = reports()
    assert (summary.startswith("## Gate failed"), cases) == (True, {"comparison": ["error"]})


@pytest.mark.parametrize(
    "changes", [{"encoder": ""}, {"baseline": ""}, {"data": ""}, {"cache_notes_and_weights": "no"}]
)
def test_a_missing_or_misspelt_input_fails(runner, changes):
    assert action(runner, **changes) == 2


def test_no_expression_is_pasted_into_a_script_and_jobs_are_cached_only_on_request():
    assert not [step["id"] for step in STEPS if "${{" in step.get("run", "")]
    cached = {
        s["with"]["path"].rpartition("/")[2]: s.get("if")
        for s in STEPS
        if "path" in s.get("with", ())
    }
    assert cached == {
        "pip": None,
        "hub": "steps.prepare.outputs.cache-hub == 'true'",
        "jobs": "inputs.cache-notes-and-weights == 'true'",
    }


def test_the_manual_opens_with_five_lines_and_has_every_input():
    example = re.search(r"```(\w+)\n(.*?)```", MANUAL, re.S)[2]
    (step,) = yaml.safe_load(example)
    required = {name for name, each in ACTION["inputs"].items() if each.get("required")}
    assert len(example.splitlines()) == 5
    assert required <= step["with"].keys() <= ACTION["inputs"].keys()
    assert [name for name in ACTION["inputs"] if f"`{name}`" not in MANUAL] == []


def test_the_manuals_commands_for_other_ci_pass_and_fail_alike(runner):
    script = re.search(r"## Other CI.*?```sh\n(.*?)```", MANUAL, re.S)[1]
    for name, plain in {"baseline": "baseline", "encoder": "checkpoint"}.items():
        Path(INPUTS[name].strip()).rename(plain)
    Path("notes.jsonl").write_text(Path(INPUTS["data"]).read_text().replace("the $BODY", "text"))
    installed = Path(runner["RUNNER_TEMP"], "bench/venv/bin")
    runner |= {"PATH": f"{installed}:{runner['PATH']}", "TMPDIR": runner["RUNNER_TEMP"]}
    assert bash(script, runner) == 0
    damage("checkpoint")
    assert bash(script, runner, "-e") == 1
    assert reports("gate.xml")[1] == {"ours:zero-frozen": ["failure"]}
