"""Adds and removes nodes in the HiveD config of services-configuration.yaml. Without HiveD, nothing changes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from ...module_utils._errors import FleetError
from .._names import ask
from .._yaml.document import Document
from . import hived_add, hived_remove
from .hived_add import NewSku
from .hived_checks import check
from .hived_model import Config
from .services import Services

__all__ = ["Config", "NewSku", "add", "cell_types_for", "read", "remove"]


def read(text: str) -> Config | None:
    return _open(Services(text))[1]


def cell_types_for(
    config: Config, peers: Iterable[str], machine_type: str | None = None, gpus: int | None = None
) -> list[str]:
    """The chains for a new node: those of the machines of its type, or else the one with that type's name.

    A type that HiveD has not seen is new hardware, even if it has as many GPUs as the old.
    """
    usual = Counter(tuple(config.nodes[peer]) for peer in peers if peer in config.nodes)
    fitting = [chains for chains in usual if _has_gpus(config, chains, gpus)]
    if not fitting and machine_type in config.types:
        fitting = [(hived_add.choose_chain(config, machine_type).name,)]
    if not (fitting or machine_type):
        fitting = [(chain.name,) for chain in config.chains]
    fitting = [chains for chains in fitting if _has_gpus(config, chains, gpus)]
    if len(fitting) == 1:
        return list(fitting[0])
    choices = dict.fromkeys(name for chains in fitting for name in chains) or [chain.name for chain in config.chains]
    raise ask(
        f"{'Several chains of cells fit' if fitting else 'No chain of cells fits'} the node.", "cell_type", choices
    )


def add(
    text: str,
    nodes: Iterable[str],
    virtual_cluster: str | None = None,
    cell_type: str | None = None,
    new_sku: NewSku | None = None,
) -> str:
    """Only new hardware can bring a new virtual cluster, so that a misspelt name is caught."""
    services = Services(text)
    document, config = _open(services)
    if config is None:
        return text
    names = list(dict.fromkeys(nodes))
    if new_sku:
        hived_add.define(document, config, cell_type or "", new_sku)
        document = Document(document.result(), services.hived_line)
        config = Config(document.root)
    else:
        _check_named(config, virtual_cluster)
    if not cell_type and all(name in config.nodes for name in names):
        return text
    chain = hived_add.choose_chain(config, cell_type)
    new = [name for name in names if chain.name not in config.nodes.get(name, [])]
    if not new:
        return text
    check(config)
    hived_add.place(document, config, chain, new)
    hived_add.grant(document, config, chain, len(new), virtual_cluster or None)
    return _checked(services, document)


def remove(text: str, nodes: Iterable[str], virtual_cluster: str | None = None) -> str:
    services = Services(text)
    document, config = _open(services)
    if config is None or not (listed := config.nodes.keys() & set(nodes)):
        return text
    _check_named(config, virtual_cluster)
    check(config)
    hived_remove.take_out(document, config, listed, virtual_cluster or None)
    return _checked(services, document)


def _open(services: Services) -> tuple[Document, Config | None]:
    document = Document(services.hived, services.hived_line)
    return document, None if document.root.is_null else Config(document.root)


def _has_gpus(config: Config, chains: Iterable[str], gpus: int | None) -> bool:
    counts = [config.gpus(config.types[name]) for name in chains]
    return gpus is None or None in counts or sum(filter(None, counts)) == gpus


def _check_named(config: Config, virtual_cluster: str | None) -> None:
    if virtual_cluster and virtual_cluster not in config.virtual_clusters:
        raise ask(f"There is no virtual cluster {virtual_cluster}.", "virtual_cluster", config.virtual_clusters)


def _checked(services: Services, document: Document) -> str:
    edited = document.result()
    try:
        check(Config(document.edited_root))
    except FleetError as error:
        raise FleetError(f"After this change: {error.cause}", error.remedy) from None
    return services.with_hived(edited)
