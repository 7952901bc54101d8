"""Builds a SageMaker client from amazon.aws's connection options and environment variables."""

from __future__ import annotations

import os
import re
from typing import Any, Mapping

from .._errors import FleetError

try:
    import boto3
    import botocore.config
    import botocore.credentials
    import botocore.exceptions
    import botocore.session
except ImportError:
    boto3 = None

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "cluster_name": {"type": "str", "required": True},
    "region": {"type": "str", "aliases": ["aws_region"]},
    "profile": {"type": "str", "aliases": ["aws_profile"]},
    "access_key": {"type": "str", "aliases": ["aws_access_key_id", "aws_access_key"], "no_log": False},
    "secret_key": {"type": "str", "aliases": ["aws_secret_access_key", "aws_secret_key"], "no_log": True},
    "session_token": {"type": "str", "aliases": ["aws_session_token"], "no_log": True},
    "assume_role_arn": {"type": "str", "aliases": ["iam_role_arn"]},
    "endpoint_url": {"type": "str", "aliases": ["aws_endpoint_url"]},
    "aws_ca_bundle": {"type": "path"},
    "validate_certs": {"type": "bool", "default": True},
    "aws_config": {"type": "dict"},
}

_CLUSTER = re.compile(
    r"arn:aws[a-z-]*:sagemaker:(?P<region>[a-z0-9-]+):\d{12}:cluster/[a-z0-9]{12}|[a-zA-Z0-9][a-zA-Z0-9-]{0,62}"
)
# The standard mode backs off with jitter, on throttling as on a lost connection.
_CONFIG = {"retries": {"mode": "standard", "total_max_attempts": 7}, "connect_timeout": 10}


def client(options: Mapping[str, Any]) -> Any:
    """Options that are missing or empty are unset."""
    if boto3 is None:
        raise FleetError("boto3 is not installed.", "Run `pip install boto3` for the Python that runs this task.")
    stripped = {name: value.strip() if isinstance(value, str) else value for name, value in options.items()}
    given: dict[str, Any] = {name: value for name, value in stripped.items() if value not in (None, "")}
    named = _CLUSTER.fullmatch(given.get("cluster_name", ""))
    if not named:
        raise FleetError(
            f"{given.get('cluster_name', '')[:100]!r} is not a HyperPod cluster's name or ARN.",
            "`aws sagemaker list-clusters` shows both.",
        )
    region = given.get("region") or named["region"] or os.environ.get("AWS_REGION") or None
    try:
        session = boto3.Session(region_name=region, profile_name=given.get("profile"), **_keys(given))
        if not session.region_name:
            raise FleetError("No AWS region is set.", "Give the region or the cluster's ARN, or set AWS_REGION.")
        settings = {
            "config": botocore.config.Config(**{**_CONFIG, **given.get("aws_config", {})}),
            "verify": given.get("validate_certs", True) and given.get("aws_ca_bundle"),
        }
        if "assume_role_arn" in given:
            session = _assume(session, given["assume_role_arn"], settings)
        endpoint = given.get("endpoint_url") or os.environ.get("AWS_URL") or None
        return session.client("sagemaker", endpoint_url=endpoint, **settings)
    except (botocore.exceptions.BotoCoreError, AttributeError, TypeError, ValueError) as error:
        cause = f"The AWS connection cannot be set up: {str(error).rstrip('.')}."
        raise FleetError(cause, "Check the connection options and ~/.aws/config.") from None


def _keys(given: Mapping[str, Any]) -> dict[str, str | None]:
    """Empty where boto3 finds the credentials itself."""
    if "profile" in given:
        if given.keys() & {"access_key", "secret_key", "session_token"}:
            raise FleetError("Both a profile and keys are given.", "Give one or the other.")
        return {}

    def first(option: str, *variables: str) -> str | None:
        found = next(filter(None, [given.get(option), *map(os.environ.get, variables)]), "")
        # No key holds white space, and the error for a line break in a header quotes the whole header.
        return "".join(found.split()) or None

    keys = {
        "aws_access_key_id": first("access_key", "AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"),
        "aws_secret_access_key": first("secret_key", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"),
    }
    if not any(keys.values()):
        return {}
    if not all(keys.values()):
        raise FleetError("Only one of the access key and the secret key is set.", "Give both, or neither.")
    # A token in the environment belongs to the keys that are there.
    variables = () if "access_key" in given else ("AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN")
    return {**keys, "aws_session_token": first("session_token", *variables)}


def _assume(source: Any, role: str, settings: Mapping[str, Any]) -> Any:
    """A session whose credentials renew themselves, since a wait can outlast them."""
    credentials = source.get_credentials()
    if credentials is None:
        return source  # Its first call says that there are none.
    fetcher = botocore.credentials.AssumeRoleCredentialFetcher(
        lambda service, **keys: source.client(service, **keys, **settings),
        credentials,
        role,
        {"RoleSessionName": "gpufleet"},
    )
    provider = botocore.credentials.CredentialProvider()
    provider.load = lambda: botocore.credentials.DeferredRefreshableCredentials(
        fetcher.fetch_credentials, "assume-role"
    )
    core = botocore.session.Session(profile=source.profile_name if source.profile_name != "default" else None)
    core.register_component("credential_provider", botocore.credentials.CredentialResolver([provider]))
    return boto3.Session(botocore_session=core, region_name=source.region_name)
