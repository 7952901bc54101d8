"""What a pod means to a drain, as one table. The first rule that fits decides; docs/kubernetes.md has the same rows."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Collection, Mapping, Sequence

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from .._errors import FleetError
from .matching import label_text

SMOKE_LABEL = "gpufleet.cluster/smoke"
KEEPER_LABEL = "gpufleet.cluster/keeper"
WORK, SERVICE, SMOKE, NOTHING = "work", "service", "smoke", "nothing"
ARGUMENT_SPEC: dict[str, dict[str, Any]] = {"pod_rules": {"type": "list", "elements": "dict", "default": []}}

_LONGHORN = "longhorn.io/InstanceManager"
# With their operator's budget, a VM is moved, and a Slurm worker is let go only when it runs no job.
_MACHINES = ("kubevirt.io/VirtualMachineInstance", "slinky.slurm.net/NodeSet")
# Their pods never end, whatever their restart policy says.
NEVER_ENDING = (_LONGHORN, *_MACHINES, "*/EtcdCluster")


@dataclass
class Subject:
    """What the rules know of a pod."""

    namespace: str
    labels: Mapping[str, str]
    # Its controller, and a StatefulSet's own, each as group/Kind.
    owners: Sequence[str]
    traits: Collection[str]


@dataclass(frozen=True)
class Rule:
    why: str
    role: str
    # Any one of the owners and of the namespaces must fit, and all of the rest.
    owners: Sequence[str] = ()
    namespaces: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    traits: Sequence[str] = ()
    # Its emptyDir volumes hold nothing of a user's.
    is_stateless: bool = False
    # Its budget is all that keeps a volume's last replica, so not even force passes over it.
    guards_data: bool = False
    # So that a site's rule for StatefulSets takes no job's.
    by_top_owner: bool = False

    def fits(self, pod: Subject) -> bool:
        return (
            all(trait in pod.traits for trait in self.traits)
            and all(key in pod.labels and fnmatchcase(pod.labels[key], value) for key, value in self.labels.items())
            and (not self.owners or is_among(pod.owners[-1:] if self.by_top_owner else pod.owners, self.owners))
            and (not self.namespaces or is_among([pod.namespace], self.namespaces))
        )


FINISHED = Rule("it has finished", NOTHING, traits=["finished"])
KEEPER = Rule("it belongs to the node", NOTHING, labels={KEEPER_LABEL: "*"})
OF_A_JOB = Rule("it belongs to a job", WORK, owners=["*Job"])
_BEFORE_THE_SITES = (
    Rule("it belongs to the node", NOTHING, traits=["mirror"]),
    Rule("it belongs to the node", NOTHING, owners=["*/DaemonSet", "nvidia.com/ClusterPolicy"]),
    Rule("it is our smoke pod", SMOKE, labels={SMOKE_LABEL: "*"}),
    KEEPER,
    FINISHED,
    Rule("it asks not to be disturbed", WORK, traits=["asks to stay"]),
)
_AFTER_THE_SITES = (
    OF_A_JOB,
    Rule("it is annotated safe to evict", SERVICE, owners=["*"], traits=["safe to evict", "endless"]),
    Rule("it is a notebook", WORK, owners=["*/Notebook"]),
    # Matching the group too keeps out other projects' kinds of the same name.
    Rule("it is a replica", SERVICE, owners=["apps/ReplicaSet", "extensions/ReplicaSet", "/ReplicationController"]),
    Rule("it serves a model", SERVICE, owners=["apps.nvidia.com/NIMService"]),
    Rule("it serves a model", SERVICE, labels={"leaderworkerset.sigs.k8s.io/name": "*"}),
    # Longhorn deletes the budget to say that the pod may go.
    Rule("its operator's budget guards it", SERVICE, owners=[_LONGHORN], is_stateless=True, guards_data=True),
    Rule("its operator's budget guards it", SERVICE, owners=_MACHINES, traits=["guarded"], is_stateless=True),
    Rule("it holds an accelerator", WORK, traits=["accelerator"]),
    Rule("it is a StatefulSet's, with no accelerator", SERVICE, owners=["apps/StatefulSet"]),
    Rule("its operator's budget guards it", SERVICE, traits=["guarded", "endless"]),
    Rule("nothing says that it can be replaced", WORK),
)
BUILT_IN = (*_BEFORE_THE_SITES, *_AFTER_THE_SITES)

_ACTIONS = {"wait": WORK, "evict": SERVICE}
_SITE_RULE = {
    "action": {"type": "str", "required": True},
    "namespace": {"type": "list", "elements": "str", "default": []},
    "owner": {"type": "list", "elements": "str", "default": []},
    "labels": {"type": "dict", "default": {}},
    "gpu": {"type": "bool"},
}
_HOW = "Give it an action, wait or evict, and any of namespace, owner, labels and gpu."


def table(site_rules: Sequence[Mapping[str, Any]]) -> tuple[Rule, ...]:
    own = (_site_rule(number, given) for number, given in enumerate(site_rules, 1))
    return (*_BEFORE_THE_SITES, *own, *_AFTER_THE_SITES)


def _site_rule(number: int, given: Mapping[str, Any]) -> Rule:
    given = {str(key).lower(): value for key, value in given.items()}
    checked = ArgumentSpecValidator(_SITE_RULE).validate(given)
    rule = checked.validated_parameters
    if checked.error_messages:
        raise FleetError(f"Pod rule {number} is wrong: {checked.error_messages[0].split('. ')[0]}.", _HOW)
    action = str(rule["action"]).strip().lower()
    if action not in _ACTIONS:
        raise FleetError(f"Pod rule {number} has the action {rule['action']!r}.", _HOW)
    namespaces, kinds = (" ".join(filter(None, rule[key] or ())).split() for key in ("namespace", "owner"))
    if not (namespaces or kinds or rule["labels"] or rule["gpu"] is not None):
        raise FleetError(f"Pod rule {number} would fit every pod.", f"{_HOW} For all, write namespace: '*'.")
    for key, value in {"namespace": namespaces, "owner": kinds, "labels": rule["labels"]}.items():
        if key in given and not value:  # An unset variable must not widen the rule.
            raise FleetError(f"Pod rule {number} gives no {key}.", "Fill it in, or leave the key out to mean any.")
    return Rule(
        f"your rule {number}",
        _ACTIONS[action],
        owners=list(map(_owner_pattern, kinds)),
        by_top_owner=True,
        namespaces=namespaces,
        labels={key: label_text(value) for key, value in (rule["labels"] or {}).items()},
        traits=[] if rule["gpu"] is None else ["accelerator" if rule["gpu"] else "no accelerator"],
    )


def _owner_pattern(given: str) -> str:
    """As group/Kind, with no version. A Deployment's pods name only its ReplicaSet."""
    pattern = re.sub(r"(^|/)v\d\w*/", "/", given) if "/" in given else f"*/{given}"
    return "apps/ReplicaSet" if pattern.lower() in ("*/deployment", "apps/deployment") else pattern


def is_among(names: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in patterns)
