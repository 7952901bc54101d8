"""SageMaker HyperPod: AWS makes the machines, and Slurm or EKS schedules them."""

from __future__ import annotations

from collections.abc import Sequence

from .._hyperpod import findings, replacement, survey, withdrawal
from .._hyperpod import site as aws
from .._hyperpod.provision import Provisioning
from .._hyperpod.schedulers import BY_ORCHESTRATOR
from ..platform import Change, Machines, Nodes, Occupancy, Outcome, Platform, Replacement, Scheduler, Site, Survey
from . import kubernetes, slurm


def platform(site: Site) -> Platform:
    if "orchestrator" not in site.cluster:
        site.cluster["orchestrator"] = survey.orchestrator(site.settings)
    if site.cluster["orchestrator"] == "slurm":
        return Platform(Slurm(site), machines=Instances(site), trials=slurm.ReservedJobs(site), checks="slurm")
    parts = Platform(Eks(site), machines=EksInstances(site), trials=kubernetes.Pods(site), checks="kubernetes")
    parts.become = kubernetes.becomes(site)
    return parts


def _connect(site: Site) -> aws.Site:
    api, found = aws.connect(site.settings), site.cluster.get("hyperpod", {})
    api.addresses.update(found.get("addresses", {}))
    scheduler = BY_ORCHESTRATOR[site.cluster["orchestrator"]](site.action, site.settings, site.actor)
    return aws.Site(api, scheduler, site.settings, found.get("protected_groups", {}))


class _OnHyperPod(Scheduler):
    def _findings(self, nodes: Nodes) -> dict[str, str]:
        found = self.cluster["hyperpod"]["findings"]
        return {name: found[name] for name in nodes.names if name in found}

    def _settled(self, nodes: Nodes, opened: Outcome) -> Outcome:
        if self.needs.replaces:
            names = [name for name in nodes.names if name not in opened.failures]
            opened.notes += replacement.settle(_connect(self.site), names)
        return opened


class Slurm(_OnHyperPod, slurm.Slurm):
    owns_configuration = False

    def close(self, nodes: Nodes) -> Occupancy:
        if surveyed := self._findings(nodes):
            findings.adopt(_connect(self.site), surveyed)
        return super().close(nodes)

    def open(self, nodes: Nodes) -> Outcome:
        return self._settled(nodes, super().open(nodes))


class Eks(_OnHyperPod, kubernetes.Kubernetes):
    def open(self, nodes: Nodes) -> Outcome:
        if surveyed := self._findings(nodes):  # The health agent's taint would keep work off them for ever.
            _connect(self.site).scheduler.clear(surveyed)
        return self._settled(nodes, super().open(nodes))


class Instances(Machines):
    def _inventory(self) -> list[str]:
        """Less the instances that the inventory plugin listed before they had an address."""
        variables = self.site.action.task_vars
        groups, hostvars = variables["groups"], variables.get("hostvars", {})
        pending = set(groups.get("state_pending", ())).intersection(groups.get(self.settings["cluster_group"], ()))
        return [host for host in groups["all"] if host not in pending or hostvars[host].get("gpufleet_address")]

    def extend(self, found: Survey, selected: Sequence[str]) -> None:
        survey.extend(_connect(self.site), self.site, found, selected, self._inventory())

    def provision(self) -> Survey:
        return Survey.of(Provisioning(_connect(self.site)).run(self.site.check_mode, self._inventory()))

    def plan_withdraw(self, nodes: Nodes) -> Change:
        return Change.of(withdrawal.plan(_connect(self.site), nodes.names, self.site.check_mode))

    def withdraw(self, nodes: Nodes) -> Change:
        return Change.of(withdrawal.Withdrawal(_connect(self.site), nodes.names, nodes.each("marker")).run())

    def plan_replace(self, nodes: Nodes) -> Outcome:
        return Outcome.of(replacement.plan(_connect(self.site), nodes.names, self.site.check_mode))

    def replace(self, nodes: Nodes) -> Replacement:
        replacing = replacement.Replacing(_connect(self.site), nodes.names, nodes.each("marker"))
        return Replacement.of(replacing.run(nodes.each("host")))


class EksInstances(Instances):
    def plan_leave(self, nodes: Nodes) -> Change:
        return kubernetes.plan_emptying(self.site, nodes)

    def leave(self, nodes: Nodes) -> Change:
        return kubernetes.delete_nodes(self.site, nodes)
