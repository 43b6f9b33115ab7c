"""The model card of a pretrained checkpoint."""

from collections.abc import Mapping
from typing import Any

from bench.leaderboards.render.escaping import markdown
from bench.leaderboards.results import Pretraining
from bench.models.card import encoder_facts, fact_list, warnings
from bench.models.pretraining.plan import Plan
from bench.runs.planning.study import Study
from bench.training.settings import scale_learning_rate

_FRONT_MATTER = "---\nlibrary_name: transformers\npipeline_tag: fill-mask\n---"


def inflation_warning(study: Study) -> str:
    """Say on whose notes the checkpoint must not be benchmarked."""
    left_out = (
        f"The labelled patients of the suite '{study.suite.name}' were left out of the corpus by "
        "their ids. Where notes have no patient id, those patients' other notes may have been read."
        if study.suite.name
        else "No patient was left out of the corpus; --data or --suite leaves out labelled ones."
    )
    return (
        "Benchmarking this checkpoint on patients whose notes it has read inflates its scores, and "
        f"a run cannot detect that. {left_out}"
    )


def loss_summary(pretraining: Pretraining) -> str:
    """Say how the held-out loss changed."""
    first, *_, last = pretraining.curve
    return (
        f"Masked-LM loss on held-out patients' notes: {first.held_out_loss:.3f} at the start, "
        f"{last.held_out_loss:.3f} after {last.step:,} steps."
    )


def checkpoint_card(plan: Plan, pretraining: Pretraining, made: Mapping[str, Any]) -> str:
    """Return the card as Markdown. `made` is the record of the job, which may be an earlier one."""
    study, stated = plan.study, plan.study.protocol.settings
    (encoder,), (arm,), own = study.encoders, study.arms, stated.pretraining
    assert study.suite.corpus, "the plan refuses a suite without one"
    facts = encoder_facts(study) | {
        "Stage": f"{arm.stage.name} ({arm.stage.meaning})",
        "Corpus": f"digest {study.suite.corpus.digest[:12]}",
        "Data's credit": study.suite.definition.credit,
        "Trained on": f"{pretraining.sequences:,} sequences",
        "Held out": f"{stated.corpus.held_out:.1%} of the corpus's patients",
        "Protocol": study.protocol.name,
        "Seed": study.request.seed,
        "Processes": study.request.pretraining_processes,
        "Device": f"{made['device']}, {made['precision']}",
        "Libraries": ", ".join(f"{name} {v}" for name, v in made["versions"].items()),
    }
    settings = own.model_dump(exclude={"rate_width"}, exclude_none=True)
    settings["rate"] = scale_learning_rate(own.rate, own.rate_width, encoder.width)
    if arm.stage.learns_vocabulary:
        settings |= {f"vocabulary.{key}": value for key, value in stated.vocabulary}
    paragraphs = [
        _FRONT_MATTER,
        f"# {markdown(encoder.name)}, pretrained on clinical notes",
        "Load it with `AutoModelForMaskedLM` and `AutoTokenizer`, or benchmark it with "
        "`bench run --encoder THIS_FOLDER`.",
        *warnings(study),
        f"**Test it on other patients.** {markdown(inflation_warning(study))}",
        *map(markdown, plan.notices),
        "## Result",
        loss_summary(pretraining),
        "## How it was made",
        fact_list(facts),
        "## Settings",
        fact_list({f"`{key}`": value for key, value in settings.items()}),
    ]
    return "\n\n".join(paragraphs) + "\n"
