"""The workflows' use of capabilities: what a node is found to offer, and whether fleet_select wants it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils._capabilities.catalogue import Catalogue
from ...module_utils._capabilities.offer import Offer
from ...module_utils._capabilities.request import Request, explain
from ...module_utils._errors import FleetError
from ...module_utils._fleet.member import Member
from ..platform import Change
from .run import NodeRun, Run

_LEFT_OUT = "left out"


def prepare(run: Run) -> None:
    """Check the operator's rules and request, and settle which steps they call for."""
    settings = run.settings
    selects = request_of(run, Catalogue(settings["capabilities"])) is not None and run.flow.selects_by_facts
    settings["publish"] = run.needs.publishes or (run.needs.joins and run.carried["publish"])
    settings["discover"] = selects or settings["publish"] or bool(settings["placement"] and run.needs.cluster)


def request_of(run: Run, catalogue: Catalogue) -> Request | None:
    if run.settings["select"] in (None, [], {}):
        return None
    try:
        return Request.parse(run.settings["select"], catalogue)
    except FleetError as error:
        raise FleetError(f"fleet_select: {error.cause}", error.remedy) from None


def unwanted(run: Run, members: Mapping[str, Member]) -> dict[str, str]:
    """The members that fleet_select leaves out, each with the reason."""
    catalogue = Catalogue(run.settings["capabilities"])
    request = request_of(run, catalogue)
    if request is None or run.flow.selects_by_facts:
        return {}
    offers = {name: catalogue.of_member(m.published, m.gpu_type, m.gpus) for name, m in members.items()}
    return {name: why for name, offer in offers.items() if (why := request.objection(offer))}


def take_facts(run: Run, node: NodeRun, facts: Mapping[str, Any]) -> None:
    catalogue = Catalogue(run.settings["capabilities"])
    request = request_of(run, catalogue) if run.flow.selects_by_facts else None
    if facts["nvml_error"] and node.is_checked_again and "driver" in run.later and not request:
        return
    if facts["nvml_error"]:
        node.skip("publish")
        if request or run.settings["placement"] or run.needs.publishes:  # Else the preflight says more.
            node.fail(f"Its GPUs cannot be read: {facts['nvml_error'].rstrip('.')}.", "Run preflight.yml on it.")
        return
    groups = catalogue.groups(facts)
    offer = Offer.of_node(groups)
    node.facts["devices"] = [vars(group) for group in groups]
    if request and (why := request.objection(offer)):
        node.finish(_LEFT_OUT, f"by fleet_select: {why}")
        if all(other.outcome == _LEFT_OUT for other in run.nodes.values()):
            raise none_fits({other.name: other.detail.partition(": ")[2] for other in run.nodes.values()})
        return
    if run.settings["publish"]:
        node.facts["tags"] = offer.tags()
    if run.needs.publishes:
        node.detail = _describe(offer)
    elif node.before and node.before["published"] == offer.tags() and "forget" not in node.steps:
        node.skip("publish")


def take_publication(run: Run, step: str, node: NodeRun, change: Change) -> None:
    """From a batch step: whether the node's capabilities change, or need no step of their own."""
    if node.name in change.published:
        node.skip("publish")
    if run.needs.publishes and node.name in change.changed_nodes:
        node.outcome = "published"
    elif step == "plan_publish":
        node.skip("publish")


def none_fits(reasons: Mapping[str, str]) -> FleetError:
    return FleetError(
        f"No selected node satisfies fleet_select: {explain(reasons)}.",
        "Ask for less. If something is not known, run publish_capabilities first.",
    )


def _describe(offer: Offer) -> str:
    memory = f" with {offer.memory_gib} GiB" if offer.memory_gib else ""
    return (
        f"{offer.count} x {offer.model}{memory}: {', '.join(offer.capabilities)}" if offer.count else "no accelerator"
    )
