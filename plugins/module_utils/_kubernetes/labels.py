"""Publishes capability tags as node labels."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

from .._capabilities.offer import as_labels, in_labels
from .._errors import raise_failures
from . import cordon
from .api import Api, Object
from .nodes import Node
from .reading import pick, read


def publish(api: Api, tags: Mapping[str, Sequence[str]], check_mode: bool) -> dict[str, Any]:
    def change(node: Node) -> Object | None:
        labels = as_labels(tags[node.name], node.labels)
        return {"metadata": {"labels": labels}} if labels else None

    nodes = pick(read(api, list(tags), pods=False), list(tags))
    failures = {} if check_mode else cordon.apply(api, nodes, change)
    changing = [name for name, node in nodes.items() if change(node) and name not in failures]
    result = {
        "changed": bool(changing),
        "changed_nodes": changing,
        "failures": failures,
        "diff": {
            "before": "".join(f"{name} {' '.join(in_labels(nodes[name].labels))}\n" for name in changing),
            "after": "".join(f"{name} {' '.join(sorted(tags[name]))}\n" for name in changing),
        },
    }
    return raise_failures(result)
