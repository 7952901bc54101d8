"""The cluster tag that says which of a group's instances an unfinished add has yet to close.

It is written before HyperPod is asked for anything. Once a node is closed, its marker carries the progress instead.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._errors import FleetError
from ...module_utils._hyperpod.api import HyperPod
from ...module_utils._hyperpod.model import Cluster, Instance

_FORMAT = re.compile(r"format=1 after=(\d+) also=([\w+-]*)")
# A tag's value holds 256 characters.
_MOST_NAMED = 24


def _key(group: str) -> str:
    return f"gpufleet:adding:{group}"


def _tail(instance: Instance) -> str:
    return (instance.logical_id or instance.id)[-8:]


def _launch(instance: Instance) -> int:
    return round(instance.launched * 1000)


@dataclass(frozen=True)
class Record:
    # A launch time in milliseconds. It comes from an instance, so our own clock does not matter.
    after: int
    # The ends of the ids of earlier instances.
    also: tuple[str, ...] = ()

    @classmethod
    def covering(cls, new: Sequence[Instance], others: Sequence[Instance]) -> Record:
        """Covers these new instances and every later one. In doubt it covers others too, which are proven again."""
        after = max(map(_launch, others), default=0)
        earlier = [instance for instance in new if _launch(instance) <= after]
        if len(earlier) > _MOST_NAMED:
            return cls(max(min(map(_launch, earlier)) - 1, 0))
        return cls(after, tuple(map(_tail, earlier)))

    def covers(self, instance: Instance) -> bool:
        return _launch(instance) > self.after or _tail(instance) in self.also

    def save(self, api: HyperPod, cluster: Cluster, group: str) -> None:
        value = f"format=1 after={self.after} also={'+'.join(self.also)}"
        api.call("AddTags", ResourceArn=cluster.arn, Tags=[{"Key": _key(group), "Value": value}])


def load(tags: Mapping[str, str], group: str) -> Record | None:
    if _key(group) not in tags:
        return None
    match = _FORMAT.fullmatch(tags[_key(group)])
    if not match:
        raise FleetError(
            f"The cluster's tag {_key(group)} is damaged, or comes from a later release of gpufleet.cluster.",
            "Upgrade the collection. Or drain and resume the group's newest nodes, and delete the tag.",
        )
    return Record(int(match[1]), tuple(filter(None, match[2].split("+"))))


def delete(api: HyperPod, cluster: Cluster, group: str) -> None:
    api.call("DeleteTags", ResourceArn=cluster.arn, TagKeys=[_key(group)])
