"""Sets our features on running nodes. The controller saves a dynamic node's; a static one's are in slurm.conf."""

from __future__ import annotations

from collections import defaultdict
from typing import Mapping, Sequence

from .._capabilities.offer import as_features, in_features
from .._errors import FleetError
from .._text import some
from .client import Slurm
from .model import pick


def publish(slurm: Slurm, tags: Mapping[str, Sequence[str]]) -> None:
    alike = defaultdict(list)
    for node in pick(slurm.nodes(), tags):
        lists = (",".join(as_features(tags[node.name], now)) for now in (node.features, node.active_features))
        alike[tuple(lists)].append(node.name)
    for (available, active), names in alike.items():
        slurm.configure(names, f"AvailableFeatures={available}", f"ActiveFeatures={active}")
    if wrong := [
        node.name for node in pick(slurm.nodes(), tags) if in_features(node.features) != sorted(tags[node.name])
    ]:
        raise FleetError(f"Slurm did not take the features of {some(wrong)}.", "See slurmctld's log.")
