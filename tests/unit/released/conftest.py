import json
from pathlib import Path

import pytest
import yaml
from checkout import CHECKOUT


@pytest.fixture
def stored():
    """Reads a sample that the release's own code wrote. Never write one again with later code."""
    return lambda name: json.loads((Path(__file__).with_name("stored") / f"{name}.json").read_text())


@pytest.fixture
def changelog():
    return " ".join((CHECKOUT / "CHANGELOG.md").read_text().split())


@pytest.fixture(scope="package")
def names():
    return yaml.load(Path(__file__).with_name("names.yml").read_text(), yaml.CSafeLoader)


def _paths(value, prefix=""):
    for item in value if isinstance(value, list) else ():
        yield from _paths(item, prefix)
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield prefix + key
        is_by_name = key in ("nodes", "groups") and isinstance(inner, dict)
        yield from _paths(list(inner.values()) if is_by_name else inner, f"{prefix}{key}.")


@pytest.fixture
def missing_keys(names):
    """The released keys of a report, or of a playbook's artifacts, that these documents lack."""

    def missing(kind, documents):
        keys = names["keys"][kind]
        wanted = keys if isinstance(keys, list) else [f"{name}.{key}" for name in keys for key in keys[name]]
        return sorted(set(wanted) - set(_paths(documents)))

    return missing
