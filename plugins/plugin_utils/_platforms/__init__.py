"""Finds a platform by its name. Each is a file with a function `platform(site)`, here or in another collection."""

from __future__ import annotations

import re
from importlib import import_module
from types import ModuleType

from ...module_utils._errors import FleetError
from ..platform import Platform, Site

OURS = ("conductor", "hyperpod", "kubernetes", "openpai", "slurm")
_GUIDE = "See docs/architecture.md for what a platform must supply."


def check_name(name: str) -> None:
    if name not in OURS and not re.fullmatch(r"\w+\.\w+\.\w+", name, re.ASCII):
        raise FleetError(
            f"fleet_platform is {repr(name) if name else 'not set'}.",
            f"Set it in the inventory to one of: {', '.join(OURS)}; or to NAMESPACE.COLLECTION.NAME.",
        )


def module_of(name: str) -> ModuleType:
    collection, _dot, short = name.rpartition(".")
    package = f"ansible_collections.{collection}.plugins.plugin_utils" if collection else __name__
    return import_module(f"{package}.{short}")


def load(site: Site) -> Platform:
    name = site.settings["platform"]
    try:
        platform = module_of(name).platform(site)
    except ImportError as error:
        raise FleetError(f"The platform {name} cannot be loaded: {error}.", "Install its collection.") from None
    except FleetError:
        raise
    except Exception as error:  # Python names the abstract operations that a class lacks.
        raise FleetError(f"The platform {name} cannot be loaded: {error!r}.", _GUIDE) from None
    if not isinstance(platform, Platform):
        raise FleetError(f"The platform {name} cannot be loaded: its function returns no Platform.", _GUIDE)
    return platform
