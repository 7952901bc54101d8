"""services-configuration.yaml, and the HiveD document that is a string inside it."""

from __future__ import annotations

import re

from .._yaml.document import Document
from .._yaml.spelling import double_quoted
from .._yaml.tree import Node

_MARKER = re.compile(r"^(---|\.\.\.)(\s|$)", re.MULTILINE)


def cluster_id(text: str) -> str:
    return Document(text).root.get("cluster", "common", "cluster-id").string or "pai"


class Services:
    def __init__(self, text: str) -> None:
        self._document = Document(text)
        root = self._document.root
        root.mapping("The file")
        for key in root.fields.keys() & {"physicalCluster", "machine-list"}:
            raise root.error(
                f"A file that begins with {key} is not the right one.", "Give services-configuration.yaml."
            )
        root.get("hivedscheduler").mapping("hivedscheduler")
        self._config = config = root.get("hivedscheduler", "config")
        if config.entries or config.style == ">":
            raise config.error("OpenPAI takes hivedscheduler.config only as literal text.", "Write `config: |`.")
        if _MARKER.search(config.string):
            raise config.error("OpenPAI pastes this into a longer document.", "Remove the `---` or `...` from it.")
        self._start, self._end = literal_body(self._document.text, config)

    @property
    def hived(self) -> str:
        """A literal block comes with its indentation and line ends, which leave it the same YAML."""
        return self._document.text[self._start : self._end] if self._config.style == "|" else self._config.string

    @property
    def hived_line(self) -> int:
        return self._config.line + 1

    def with_hived(self, text: str) -> str:
        config = self._config
        if config.aliased:
            raise config.error(f"An edit would also change every use of &{config.anchor}.", "Write the aliases out.")
        if config.style == "|":
            edited = self._document.spliced(self._start, self._end, text)
        else:
            edited = self._document.spliced(config.start, config.end, double_quoted(text))
        if Document(Services(edited).hived).root.value != Document(text).root.value:
            raise config.error("The way this is written does not allow a safe edit.", "Write `config: |`.")
        return edited


def literal_body(text: str, scalar: Node) -> tuple[int, int]:
    """The span of a block scalar's lines, after the one with its `|`."""
    return text.index("\n", scalar.start) + 1, text.index("\n", scalar.end) + 1
