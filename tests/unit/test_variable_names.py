"""A site's fact, register or extra variable overrides ours of the same name, so each of ours has a prefix."""

import re

import pytest
import yaml
from checkout import CHECKOUT

FILES = sorted(
    str(path.relative_to(CHECKOUT))
    for pattern in ("roles/*/[th]*/**/*.yml", "playbooks/*.yml", "playbooks/awx/**/*.yml")
    for path in CHECKOUT.glob(pattern)
)
PREFIXED = re.compile(r"(_?(fleet|gpu_autoscaling|spark_instance_group)|ansible)(_.+)?")


def defined(value):
    for item in value if isinstance(value, list) else ():
        yield from defined(item)
    for key, inner in value.items() if isinstance(value, dict) else ():
        if key == "vars" or key.endswith("set_fact"):
            yield from inner
        elif key in ("register", "loop_var", "index_var"):
            yield inner
        else:
            yield from defined(inner)


@pytest.mark.parametrize("file", FILES)
def test_every_variable_that_we_define_has_a_prefix(file):
    content = yaml.safe_load((CHECKOUT / file).read_text())
    names = defined(content if isinstance(content, list) else [])
    assert [name for name in names if not PREFIXED.fullmatch(name)] == []
