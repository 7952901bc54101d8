"""Holds a member's GPUs against those that its scheduler offers to jobs."""

from __future__ import annotations

from ...module_utils._accelerators.names import is_model, slug
from ...module_utils._capabilities.offer import Offer
from ...module_utils._capabilities.rules import NOMINAL
from ...module_utils._preflight.findings import failed
from ...module_utils._text import some
from . import opening
from .run import NodeRun, Run

_REJOIN = "Put the old GPUs back, or remove the node and add it again."


def checks(run: Run, node: NodeRun) -> list[dict[str, str]]:
    models = [gpu["name"] for gpu in node.gpus or () if gpu["name"]]
    if not (node.before and models):
        return []
    has = f"it has {len(models)} x {some(sorted(set(models)))}"
    if offered := _by_the_scheduler(node, models):
        remedy = _REJOIN + f" {opening.IF_REPLACED}" * opening.is_replaceable(run, node.member)
        return [failed(f"its scheduler offers {offered}, and {has}", remedy).as_check("advertised")]
    published = Offer.from_tags(node.member.published)
    is_outdated = published.kind == "gpu" and published.count > sum(slug(model) == published.model for model in models)
    if is_outdated and "publish" not in node.steps:
        message = f"its capabilities are those of {published.count} x {published.model}, and {has}"
        return [failed(message, "If that is as it should be, run publish_capabilities.").as_check("advertised")]
    return []


def has_other_gpus(node: NodeRun) -> bool:
    """More than its scheduler offers count too."""
    models = [gpu["name"] for gpu in node.gpus or () if gpu["name"]]
    if not models:
        return bool(node.member.gpus) and not node.is_checked_again
    published = Offer.from_tags(node.member.published)
    is_outdated = published.kind == "gpu" and published.model not in map(slug, models)
    is_sliced = any(gpu["mig_enabled"] for gpu in node.gpus or ())
    return is_outdated or bool(_by_the_scheduler(node, models)) or (node.member.gpus != len(models) and not is_sliced)


def _by_the_scheduler(node: NodeRun, models: list[str]) -> str:
    member = node.member
    # A type is any word of the site's, so it counts only if it names a model.
    named = [name for name in NOMINAL if is_model(name, member.gpu_type)]
    is_agreed = node.settings.get("slurm_gpu_type") == member.gpu_type
    if named and not is_agreed and not any(is_model(name, model) for name in named for model in models):
        return member.gpu_type
    # Slices and shares are offered in place of whole GPUs.
    is_sliced = any(gpu["mig_enabled"] for gpu in node.gpus or ()) or member.gpus % len(models) == 0
    return f"{member.gpus} GPUs" if member.gpus > len(models) and not is_sliced else ""
