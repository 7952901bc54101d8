"""Reads YAML with parsers that share no code, and in both versions: Ansible and OpenPAI read 1.1, and others 1.2."""

from functools import lru_cache

import yaml
from hypothesis import strategies as st
from ruamel.yaml import YAML

# Text that some version or parser takes for something else, unless it is quoted.
LOOKALIKES = st.sampled_from(
    ["no", "on", "y", "n", "null", "true", "007", "08", "1e3", "1e-3", "1.5e3", "0o17", "0x1f", "2030-01-01", "9" * 70]
)
NODE_NAMES = LOOKALIKES | st.from_regex(r"[0-9a-fox]{1,3}([.-][0-9e]{1,2})?", fullmatch=True)
TEXTS = (
    LOOKALIKES
    | st.sampled_from(["a: b", "a #b", "1_000", "0x_", "1:30", "~", "<<", "="])
    | st.text("0189_.eEoxb-", max_size=5)
    | st.text(st.characters(exclude_categories=["Cs"]), max_size=5)
)


def read_back(text):
    """What the text means, if all agree on that."""
    meant = yaml.safe_load(text)
    for version in ((1, 1), (1, 2)):
        # Its C parser is libyaml, which the editors use themselves.
        reader = YAML(typ="safe", pure=True)
        reader.version = version
        # As text, because that keeps 1 and true apart.
        assert repr(reader.load(text)) == repr(meant), f"ruamel.yaml reads this otherwise as YAML {version}:\n{text}"
    return meant


@lru_cache(maxsize=8)  # Each result is looked at several times, and ruamel.yaml is slow.
def hived_config(text):
    return read_back(read_back(text)["hivedscheduler"]["config"])


@st.composite
def written(draw, value):
    """The value in some style and indentation, as some editor would save it."""
    flow, indent = draw(st.sampled_from([False, None, True])), draw(st.integers(2, 6))
    text = "# Größe\n" + yaml.safe_dump(value, default_flow_style=flow, indent=indent, sort_keys=False)
    return draw(st.sampled_from([text, text.rstrip("\n"), "\ufeff" + text.replace("\n", "\r\n")]))
