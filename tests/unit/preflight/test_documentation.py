import re

import yaml
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.options import ARGUMENT_SPEC
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.selection import NAMES
from ansible_collections.gpufleet.cluster.plugins.modules import gpu_preflight
from checkout import CHECKOUT


def test_the_options_are_documented_with_their_defaults():
    documented = yaml.safe_load(gpu_preflight.DOCUMENTATION)["options"]["thresholds"]["suboptions"]
    assert {name: (entry["type"], entry.get("default")) for name, entry in documented.items()} == {
        name: (spec["type"], spec.get("default")) for name, spec in ARGUMENT_SPEC["thresholds"]["options"].items()
    }


def test_the_manual_lists_every_check_and_threshold():
    manual = (CHECKOUT / "docs/preflight.md").read_text()
    assert [name for name in re.findall(r"^\| `(\w+)` \|", manual, re.MULTILINE) if name in NAMES] == list(NAMES)
    assert [name for name in ARGUMENT_SPEC["thresholds"]["options"] if f"`{name}`" not in manual] == []
