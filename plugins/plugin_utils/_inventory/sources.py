"""Checks the file's sources, and reads them."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from ...module_utils._errors import FleetError
from ...module_utils._options import accepted, refuse_unfit, validate
from .._action import is_set
from .model import Cluster

TYPES = ("slurm", "kubernetes", "hyperpod", "openpai")
_SECRETS = ("api_key", "access_key", "secret_key", "session_token", "proxy", "aws_config")
_EXAMPLE = "Write each as `- type: slurm`, with its options below it."


@dataclass
class Source:
    number: int
    type: str
    options: dict[str, Any]
    # For the cluster's group. Their templates are left for a play to evaluate.
    variables: Mapping[str, Any]

    @property
    def public_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name not in _SECRETS}

    def read(self) -> Cluster:
        with blaming(self.number, self.type):
            cluster: Cluster = reader(self.type).read(self.options)
        cluster.sources = [self.number]
        if self.options["cluster"]:
            cluster.name, cluster.named = self.options["cluster"], True
        return cluster


def reader(kind: str) -> Any:
    """Imported on demand, as boto3 alone takes longer to load than a small cluster takes to list."""
    return import_module(f"{__package__}.{kind}")


@contextmanager
def blaming(number: int, kind: str = "") -> Iterator[None]:
    try:
        yield
    except FleetError as error:
        raise FleetError(f"Source {number}{kind and f' ({kind})'}: {error.cause}", error.remedy) from None


def require_list(given: object) -> None:
    if not isinstance(given, list) or not given:
        raise FleetError(f"sources is {'not a list' if given else 'missing or empty'}.", _EXAMPLE)


def parse(given: list[Any], folder: str, render: Callable[[Any], Any], usual_ssh_args: str) -> list[Source]:
    """`render` evaluates a value's templates and decrypts it. Relative paths start at `folder`."""
    sources = []
    for number, entry in enumerate(given, 1):
        with blaming(number):
            if not isinstance(entry, Mapping) or not is_set(entry.get("type")):
                raise FleetError("It has no type.", _EXAMPLE)
            kind = str(entry["type"]).strip().lower()
            refuse_unknown([kind], TYPES, "type")
        with blaming(number, kind):
            options = _options(reader(kind), {k: v for k, v in entry.items() if k not in ("type", "vars")}, render)
            for name in getattr(reader(kind), "PATHS", ()):
                options[name] = options[name] and _absolute(name, options[name], folder)
            variables = entry.get("vars") or {}
            if not isinstance(variables, Mapping) or not all(str(name).isidentifier() for name in variables):
                raise FleetError("vars is not a mapping of variables.", "Write it as `name: value` lines.")
        sources.append(Source(number, kind, {**options, "usual_ssh_args": usual_ssh_args}, variables))
    return sources


def refuse_unknown(names: Collection[Any], known: Collection[str], what: str) -> None:
    for name in (str(name) for name in names if name not in known):
        close = difflib.get_close_matches(name.lower(), list(known), n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"Choose from {', '.join(known)}."
        raise FleetError(f"There is no {what} {name[:60]}.", remedy)


def _options(module: Any, given: Mapping[str, Any], render: Callable[[Any], Any]) -> dict[str, Any]:
    spec = {"cluster": {}, **module.OPTIONS}
    names = {alias: name for name, option in spec.items() for alias in (*option.get("aliases", ()), name)}
    refuse_unknown([name for name in given if name not in names], [*spec, "vars"], "option")
    values = {}
    for name, written in given.items():
        try:
            value = render(written)
        except Exception as error:  # A template can raise anything, and its message may quote a secret.
            said = "" if names[name] in _SECRETS else f": {str(error).splitlines()[0].rstrip('.')}"
            raise FleetError(f"{name} cannot be evaluated{said}.", "Check its template or vault password.") from None
        refuse_unfit(name, value)
        is_text = spec[names[name]].get("type", "str") in ("str", "path")
        if is_text and isinstance(value, (Mapping, list, bool)):
            raise FleetError(f"{name} is not text.", "Write it on one line, in quotes.")
        if is_set(value):
            values[names[name]] = value.strip() if isinstance(value, str) else value
    for name in (name for name, option in spec.items() if option.get("required") and name not in values):
        raise FleetError(f"{name} is missing.", "Set it.")
    remedy = "See docs/inventory.md for what it takes."
    checked = accepted(validate(spec, values, remedy), remedy)
    options = {name: checked[name] for name in spec}
    if options["cluster"] and not re.fullmatch(r"\w[\w.-]{0,62}", options["cluster"], re.ASCII):
        raise FleetError(f"{options['cluster'][:70]!r} cannot name a cluster.", "Use letters, digits and hyphens.")
    return options


def _absolute(option: str, value: str, folder: str) -> str:
    if "\n" in value or value.startswith(("{", "-----")):  # An error about such a path would print its keys.
        raise FleetError(f"{option} is given as content.", "Save it in a file, and give that path.")
    paths = value.split(os.pathsep) if option == "kubeconfig" else [value]
    return os.pathsep.join(os.path.normpath(os.path.join(folder, os.path.expanduser(p))) for p in paths if p)
