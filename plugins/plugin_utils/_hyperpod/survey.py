"""The survey step: the scheduler's own survey, joined with HyperPod's instances."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._hyperpod import controller
from ...module_utils._hyperpod.model import EKS_PREFIX, INSTANCE_ID, Cluster, Instance
from ...module_utils._text import some
from .. import platform
from .._engine.gate import MEMBERS_PER_MODEL
from . import findings, karpenter, record, succession
from .catching_up import CaughtUp, catch_up
from .site import Site, connect, patience
from .view import View


def orchestrator(settings: Mapping[str, Any]) -> str:
    """Try the credentials, and find out what schedules the cluster."""
    if not settings["hyperpod_cluster"]:
        raise FleetError("fleet_hyperpod_cluster is not set.", "Set it to the cluster's name or ARN.")
    patience(settings)
    cluster = connect(settings).cluster()
    if cluster.orchestrator == "slurm" and settings["controller"] == "localhost" and not controller.CONFIG.exists():
        raise FleetError(f"Slurm schedules {cluster.name}.", "Set fleet_controller to its controller's inventory host.")
    return cluster.orchestrator


def extend(
    site: Site, run: platform.Site, survey: platform.Survey, asked: Sequence[str], inventory: Sequence[str]
) -> None:
    api, scheduler, settings, needs = site.api, site.scheduler, site.settings, run.needs
    cluster, records = api.cluster(), scheduler.records()
    # Clusters often share a range of addresses, and then their nodes' names too.
    if records["cluster_arn"] not in ("", cluster.arn):
        raise FleetError(
            f"It is the controller of {records['cluster_arn']}, and fleet_hyperpod_cluster is {cluster.arn}.",
            "Correct one of the two.",
        )
    instances = api.instances(cluster)
    unlocated = (item.id for item in instances if item.id and not item.address)
    api.addresses.update({key: records["addresses"].get(key, "") for key in unlocated})
    api.locate(instances, running_only=cluster.orchestrator == "eks")
    site.protected_groups = _protected_groups(cluster, instances, settings, records, survey)
    view = View(cluster, instances, survey.records, site.protected_groups)
    if cluster.orchestrator == "eks" and not view.members and any(instance.running for instance in instances):
        raise FleetError(
            f"Kubernetes lists none of the instances of {cluster.name}.",
            "Point fleet_kubeconfig and fleet_kubernetes_context at its EKS cluster.",
        )
    # A roll surveys again and again, for the members alone.
    is_first = "hyperpod" not in run.cluster
    earlier = catch_up(site, view, asked, run.check_mode) if needs.replaces and is_first else CaughtUp(view)
    view = earlier.view
    aliases = survey.aliases = {**earlier.aliases, **view.aliases}
    spellings = {**{name.lower(): name for name in view.instances}, **aliases}
    for name in asked:
        if name not in view.instances and name.lower() in spellings:
            aliases.setdefault(name, spellings[name.lower()])
    selected = [aliases.get(name, name) for name in asked]
    if needs.joins:
        _refuse_strangers(view, selected)
    karpenters = karpenter.protect(view, scheduler, run, selected) if is_first else {}
    groups: dict[str, list[str]] = {name: [] for name in cluster.groups if name not in site.protected_groups}
    for name, member in view.members.items():
        for group in member["groups"]:
            groups.setdefault(group, []).append(name)
    answered = findings.answered(view, run)
    ours = {"protected_groups": site.protected_groups, "addresses": api.addresses, "findings": answered}
    survey.cluster.update(groups=groups, hyperpod=ours)
    survey.members = {name: platform.Member.from_dict(node) for name, node in findings.members(view, run).items()}
    survey.groups, survey.protected = list(groups), {**karpenters, **view.protected, **survey.protected}
    survey.changed |= earlier.changed
    survey.needs_witness, survey.peers = False, {}
    survey.remnants, survey.intruders = view.remnants, earlier.intruders
    # A count is not reached until they have all gone, while fleet_idle never waits for a job.
    survey.unfinished = view.unfinished(settings["group"], busy_too=not settings["idle"])
    survey.node_facts = {name: {"replaced": True} for name in earlier.replaced}
    if survey.demand and settings["group"]:
        _add_orders(survey.demand, view, settings["group"])
    if is_first:
        survey.hosts = [*view.hosts(_needing_hosts(view, run, selected), inventory), *earlier.hosts(inventory)]
    if needs.repair:
        survey.departed = [name for name in selected if needs.replaces and _names_an_instance(name)]
    else:
        survey.departed = _departed(view, selected, records["departed"])
    if needs.overview:
        survey.notes += _notes(view, site.protected_groups)
        survey.facts, survey.obstacles = _facts(view, survey.facts), _obstacles(site, view, survey)
    if needs.only_reopens:
        # An open node is not proven again, so its finding stays.
        lifted = {name for name in answered if not view.members[name]["open"]}
        survey.notes += findings.describe({name: one for name, one in view.findings.items() if name not in lifted})


def _add_orders(demand: platform.Demand, view: View, group: str) -> None:
    instances = {name: item for name, item in view.instances.items() if item.group == group and not item.leaving}
    demand.ordered = view.cluster.group(group).target
    demand.failed = [name for name, item in instances.items() if item.status == "Failure" and name in view.remnants]
    demand.unfound = [name for name, item in instances.items() if not item.id]


def _protected_groups(
    cluster: Cluster,
    instances: Sequence[Instance],
    settings: Mapping[str, Any],
    records: Mapping[str, Any],
    base: platform.Survey,
) -> dict[str, str]:
    roles = {records["login_group"]: "a login node", records["controller_group"]: "a Slurm controller"}
    recorded = {group: what for group, what in roles.items() if group in cluster.groups}
    named = settings["hyperpod_protected_groups"]
    found = {**cluster.protected([] if named is None and records["login_group"] in recorded else named), **recorded}
    addresses = {item["address"] for item in base.cluster.get("controllers", ())}
    return {**found, **{item.group: "a Slurm controller" for item in instances if item.address in addresses}}


def _refuse_strangers(view: View, selected: Sequence[str]) -> None:
    known = {*view.members, *view.protected, *view.aliases}
    if strangers := [name for name in selected if name not in known and name.partition(".")[0] not in known]:
        raise FleetError(
            f"{some(strangers)} is not a node of {view.cluster.name}, and only HyperPod can make one.",
            "Grow a group with fleet_group and fleet_count.",
        )


def _departed(view: View, selected: Sequence[str], recorded: Sequence[str]) -> list[str]:
    """The selected names that are no typo, should they turn out to be no member."""
    if set(selected) & set(view.unfinished(None)):
        return list(selected)
    gone = {*view.ghosts, *recorded}
    return [name for name in selected if name in gone or _names_an_instance(name)]


def _names_an_instance(name: str) -> bool:
    return bool(INSTANCE_ID.fullmatch((name[len(EKS_PREFIX) :] if name.startswith(EKS_PREFIX) else name).lower()))


def _needing_hosts(view: View, run: platform.Site, selected: Sequence[str]) -> list[str]:
    """The nodes that the workflow may log in to, and a few others to compare them with."""
    settings, needs = run.settings, run.needs
    members = [name for name in selected if name in view.members]
    if needs.takes_all and not selected:
        members = [n for n, m in view.members.items() if not settings["group"] or settings["group"] in m["groups"]]
    if needs.publishes or needs.measures:
        return members
    if not needs.proves:
        return members if settings["on_timeout"] == "resume" else []
    groups = {settings["group"], *(group for name in members for group in view.members[name]["groups"])}
    peers = [n for n, m in view.members.items() if m["open"] and m["responding"] and groups.intersection(m["groups"])]
    return [*members, *peers[:MEMBERS_PER_MODEL]]


def _facts(view: View, base: Mapping[str, str]) -> dict[str, str]:
    cluster, instances = view.cluster, view.instances.values()
    sizes = (
        f"{name} {sum(item.running for item in instances if item.group == name)} of {group.target}"
        for name, group in cluster.groups.items()
    )
    return {
        **{label: text for label, text in base.items() if label in ("Cluster", "Controllers")},
        "HyperPod": f"{cluster.arn}, {cluster.status}" + ", continuous" * cluster.continuous,
        "Groups": ", ".join(sizes),
    }


def _notes(view: View, protected_groups: Mapping[str, str]) -> list[str]:
    others = {name: item for name, item in view.instances.items() if name not in view.members}
    unlisted = [f"{name} ({item.condition})" for name, item in others.items() if item.group not in protected_groups]
    notes = {
        f"Instances that take no work from {view.scheduler}": unlisted,
        "Groups that no workflow touches": sorted(protected_groups),
        "Slurm still lists these, whose instances are gone": view.ghosts,
    }
    return [f"{heading}: {some(names)}." for heading, names in notes.items() if names]


def _obstacles(site: Site, view: View, base: platform.Survey) -> list[str]:
    cluster = view.cluster
    # Slurm's own are about joining nodes and editing slurm.conf, which HyperPod does.
    found = list(base.obstacles) if cluster.orchestrator == "eks" else []
    if holder := base.cluster.get("lock_holder"):
        found.append(f"Every change: the lock is held by {holder}.")
    found += [*karpenter.obstacles(view, site.scheduler), *findings.describe(view.findings)]
    if cluster.busy:
        found.append(f"Adding and deleting wait while {cluster.busy}.")
    try:
        tags = site.api.tags(cluster)
        begun = [group for group in cluster.groups if record.load(tags, group)]
        replacing = [one.node for one in succession.load(tags) if not (one.successor or one.is_unbegun(view))]
    except FleetError as error:
        return [*found, f"add_nodes and replacing: {error}"]
    if replacing:
        found.append(f"The replacement of {some(replacing)} is unfinished, so a successor may be open. Run it again.")
    return found + [f"An add to {group} is unfinished, so its new nodes may be open. Run it again." for group in begun]
