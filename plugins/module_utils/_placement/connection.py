"""Turns openstack.cloud's connection options into an authenticated session and Placement's address."""

from __future__ import annotations

import logging
import socket
import sys
from typing import Any, Mapping

from .._errors import FleetError

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "cloud": {"type": "raw"},
    "auth": {"type": "dict"},
    "auth_type": {"type": "str"},
    "region_name": {"type": "str"},
    "interface": {"type": "str", "choices": ["public", "internal", "admin"], "aliases": ["endpoint_type"]},
    "validate_certs": {"type": "bool", "aliases": ["verify"]},
    "ca_cert": {"type": "path", "aliases": ["cacert"]},
    "client_cert": {"type": "path", "aliases": ["cert"]},
    "client_key": {"type": "path", "aliases": ["key"], "no_log": False},
    "api_timeout": {"type": "int"},
    # no_log on cloud and auth would also blank a project called gpu out of every node name in the result.
    "secrets": {"type": "list", "elements": "str", "no_log": True},
}
_SDK_NAMES = {"validate_certs": "verify", "ca_cert": "cacert", "client_cert": "cert", "client_key": "key"}
_API_TIMEOUT = 60
_REMEDY = "Check fleet_placement (for a module, cloud), the OS_* variables, and that clouds.yaml is valid YAML."


def connect(options: Mapping[str, Any]) -> tuple[Any, str]:
    try:
        from keystoneauth1.exceptions import ClientException
        from openstack.config import get_cloud_region
        from openstack.exceptions import SDKException
    except ImportError:
        raise FleetError(
            f"{sys.executable} on {socket.gethostname()} lacks the Python library openstacksdk.",
            "Install it there: `pip install openstacksdk`, or the package python3-openstacksdk.",
        ) from None
    # A YAML error quotes clouds.yaml, which holds passwords. Some releases log it, and others raise it.
    logging.getLogger("openstack.config").disabled = True
    try:
        region = get_cloud_region(**_settings(options))
        session = region.get_session()
        session.timeout = session.timeout or _API_TIMEOUT
        endpoint = region.get_endpoint("placement") or session.get_endpoint(
            service_type="placement",
            interface=region.get_interface("placement"),
            region_name=region.get_region_name("placement") or None,
        )
    except Exception as error:  # The library lets a malformed file raise anything.
        known = isinstance(error, (ClientException, SDKException, OSError))
        said = str(error).rstrip(".") if known else "the settings or clouds.yaml are malformed"
        raise FleetError(f"Cannot connect to OpenStack: {said}.", _REMEDY) from None
    if not endpoint:
        raise FleetError("The OpenStack settings give no address for Placement.", _REMEDY)
    return session, endpoint.strip().rstrip("/")


def _settings(options: Mapping[str, Any]) -> dict[str, Any]:
    cloud = options.get("cloud") or None
    if isinstance(cloud, Mapping):
        # A whole configuration must not be mixed with the credentials of another that happen to lie about.
        settings = {"load_envvars": False, "load_yaml_config": "cloud" in cloud, **cloud}
    else:
        settings = {"cloud": cloud and str(cloud).strip()}
    for name in ARGUMENT_SPEC.keys() - {"cloud", "secrets"}:
        if options.get(name) not in (None, ""):
            settings[_SDK_NAMES.get(name, name)] = options[name]
    return settings
