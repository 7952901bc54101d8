"""Only a workflow's own file knows its name."""

import re

from ansible_collections.gpufleet.cluster.plugins.plugin_utils._workflows import PLAYBOOKS
from checkout import CHECKOUT

COMPARISON = re.compile(rf"""workflow\W* (==|!=|in|not in) [(\[]?["']({"|".join(PLAYBOOKS)})["']""")


def test_neither_the_engine_nor_a_platform_tests_one():
    files = [*CHECKOUT.glob("plugins/**/*.py"), *CHECKOUT.glob("roles/*/*/*.yml")]
    # The page reads a stored report, which has only the name.
    testing = [path.name for path in files if "_page" not in path.parts and COMPARISON.search(path.read_text())]
    assert (len(files) > 100, testing) == (True, [])
