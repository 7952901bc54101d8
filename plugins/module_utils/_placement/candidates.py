"""Answers a capability request from what we have published in Placement."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from typing import Any, Mapping

from .._capabilities.catalogue import Catalogue
from .._capabilities.request import Request
from .._text import some
from . import names
from .api import Api, each
from .listing import Listing, available
from .names import Provider


def run(api: Api, options: Mapping[str, Any]) -> dict[str, Any]:
    in_use = api.get("/traits", name=f"startswith:{names.OURS}", associated="true")["traits"]
    request = Request.parse(options["request"], Catalogue(options["capabilities"]), names.capabilities_in(in_use))
    listing = Listing(api)
    devices = [provider for provider in listing.ours.values() if provider.resource_class]
    free = {
        provider: replace(names.offer_of(provider, summary.traits), count=summary.free)
        for provider, summary in available(api, listing, devices, max(request.count, 1)).items()
    }
    fitting = [provider for provider, offer in free.items() if not request.objection(offer)]
    fitting.sort(key=lambda provider: (request.slack(free[provider]), provider.name))
    candidates = [
        {
            "node": provider.node,
            "provider": provider.name,
            "uuid": provider.uuid,
            "resource_class": provider.resource_class,
            "kind": provider.kind,
            "model": provider.model,
            "free": free[provider].count,
            "memory_gib": free[provider].memory_gib,
            "capabilities": free[provider].capabilities,
        }
        for provider in fitting
    ]
    return {
        "changed": False,
        "nodes": list(dict.fromkeys(provider.node for provider in fitting)),
        "candidates": candidates,
        "reason": "" if fitting else _explain(api, request, listing, devices, in_use),
    }


def _explain(api: Api, request: Request, listing: Listing, devices: list[Provider], in_use: list[str]) -> str:
    if not devices:
        return "Placement has no accelerator of ours. Publish them with publish_capabilities."
    traits = _traits(api, devices, in_use)
    summaries = available(api, listing, devices, 1)
    waiting: dict[str, list[str]] = defaultdict(list)
    unfit: dict[str, list[str]] = defaultdict(list)
    for provider in sorted(devices, key=lambda found: found.name):
        offer = names.offer_of(provider, traits[provider])
        if objection := request.objection(offer):
            unfit[objection].append(provider.node)
        elif names.starting(names.RESERVED, traits[provider]):
            waiting["closed by gpufleet"].append(provider.node)
        elif provider not in summaries:
            waiting["all allocated or reserved, or the host is disabled"].append(provider.node)
        elif summaries[provider].free < request.count:
            waiting[f"only {summaries[provider].free} of {offer.count} free"].append(provider.node)
        else:
            waiting[f"its inventory does not allow {request.count} at a time"].append(provider.node)
    # Those that only have to become free are the more useful half of the answer.
    reasons = (f"{some(dict.fromkeys(nodes), 3)} ({why})" for why, nodes in {**waiting, **unfit}.items())
    return f"No node can satisfy the request{' now' if waiting else ''}: {some(reasons, 6)}."


def _traits(api: Api, devices: list[Provider], in_use: list[str]) -> dict[Provider, frozenset[str]]:
    """With a call for each provider or for each trait, whichever are fewer."""
    if len(devices) <= len(in_use):
        replies = each(lambda provider: api.call("GET", f"{provider.path}/traits", also=[404]), devices)
        return {provider: frozenset(reply["traits"] if reply.ok else ()) for provider, reply in zip(devices, replies)}
    found = defaultdict(set)
    for trait, reply in zip(in_use, each(lambda trait: api.get("/resource_providers", required=trait), in_use)):
        for holder in reply["resource_providers"]:
            found[holder["uuid"]].add(trait)
    return {provider: frozenset(found[provider.uuid]) for provider in devices}
