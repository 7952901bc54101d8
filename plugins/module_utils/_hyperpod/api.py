"""SageMaker's calls for one HyperPod cluster, with its errors put into words."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any, Iterator, Mapping

from .._errors import FleetError
from . import connection
from .model import Cluster, Instance

try:
    import botocore
    from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError, ParamValidationError, SSLError
    from botocore.exceptions import ConnectionError as NoConnection
except ImportError:  # connection.client reports it.
    pass

# The release that brought each call, with all that we send in it.
_FIRST_BOTOCORE = {
    "BatchDeleteClusterNodes": "1.35.53",
    "BatchAddClusterNodes": "1.40.3",
    "BatchRebootClusterNodes": "1.41.1",
    "BatchReplaceClusterNodes": "1.41.1",
}
_BAD_CREDENTIALS = re.compile(r"ExpiredToken|UnrecognizedClient|InvalidClientTokenId|Signature")
# AWS documents no code for this refusal, only its remedy.
_OLD_SOFTWARE = re.compile(r"update[- ]?cluster[- ]?software", re.IGNORECASE)
_IN_PROGRESS = re.compile(r"in progress|\bupdating\b", re.IGNORECASE)


class Rejected(FleetError):
    """SageMaker understood the request, and turned down what it asks for."""

    def __init__(self, operation: str, code: str, message: str) -> None:
        super().__init__(f"SageMaker refused {operation}: {message} ({code}).", "Fix that, then run again.")
        self.result["lasting"] = True
        self.message = message
        self.for_now = code == "ConflictException" or bool(_IN_PROGRESS.search(message))


class HyperPod:
    def __init__(self, options: Mapping[str, Any]) -> None:
        """Takes the options of connection.ARGUMENT_SPEC."""
        self._client = connection.client(options)
        self._client.meta.events.register("after-call.sagemaker", _keep_body)
        self.name = options["cluster_name"].strip()
        # By instance id. An instance keeps its address for life.
        self.addresses: dict[str, str] = {}

    def operation(self, name: str) -> Any:
        """botocore's model of a call."""
        model = self._client.meta.service_model
        if name not in model.operation_names:
            raise too_old(f"lacks {name}", _FIRST_BOTOCORE.get(name, "1.35.53"))
        return model.operation_model(name)

    def call(self, operation: str, **request: Any) -> dict[str, Any]:
        """Returns the reply as it was sent, since botocore drops the fields that are newer than itself."""
        self.operation(operation)
        try:
            reply = getattr(self._client, botocore.xform_name(operation))(**request)
        except ClientError as error:
            raise self._explain(error) from None
        except ParamValidationError as error:
            if "Unknown parameter" in str(error):
                raise too_old(f"lacks an option of {operation} that this needs") from None
            raise _lasting(f"{' '.join(str(error).split())}.", "Correct that value.") from None
        except SSLError as error:
            raise _lasting(f"{error}.", "Check the endpoint, or give its CA in AWS_CA_BUNDLE.") from None
        except (NoConnection, HTTPClientError) as error:
            raise FleetError(f"AWS does not answer. {error}.", "Check the network and the region.") from None
        except BotoCoreError as error:
            cause = f"No usable AWS credentials: {str(error).rstrip('.')}."
            raise _lasting(cause, "Log in, or name a profile, then run again.") from None
        try:
            return dict(json.loads(reply["Body"] or b"{}"))
        except ValueError:
            raise _lasting(f"{self._client.meta.endpoint_url} is not SageMaker.", "Check the endpoint.") from None

    def try_permission(self, operation: str, **request: Any) -> None:
        """SageMaker has no dry run. It checks the permission first, so send a request that can change nothing."""
        with suppress(Rejected):
            self.call(operation, **request)

    def _explain(self, error: ClientError) -> FleetError:
        code, operation = str(error.response["Error"].get("Code")), error.operation_name
        message = str(error.response["Error"].get("Message") or "no message").rstrip(".")
        if code.startswith("AccessDenied"):
            action = f"sts:{operation}" if operation.startswith("AssumeRole") else f"sagemaker:{operation}"
            return _lasting(f"AWS denies {action}: {message}.", "Allow it in IAM; docs/hyperpod.md has a policy.")
        if _BAD_CREDENTIALS.search(code):
            return _lasting(f"AWS rejects the credentials: {message}.", "Renew them, then run again.")
        if code == "ResourceNotFound" and operation == "DescribeCluster":
            cause = f"This account has no HyperPod cluster {self.name} in {self._client.meta.region_name}."
            return _lasting(cause, "Check the name, the region and the profile.")
        if code == "ResourceLimitExceeded":
            return _lasting(f"The account's quota is too low: {message}.", "Raise it in Service Quotas.")
        if _OLD_SOFTWARE.search(message):
            return _lasting(
                f"The software of {self.name} is too old for {operation}: {message}.",
                "Back up its nodes, then run `aws sagemaker update-cluster-software`, which replaces their root"
                " volumes and ends their jobs.",
            )
        if code in ("ValidationException", "ConflictException", "ResourceNotFound"):
            return Rejected(operation, code, message)
        return FleetError(f"{operation} failed: {message} ({code}).", "Run again later.")

    def _pages(self, operation: str, key: str, **request: Any) -> Iterator[dict[str, Any]]:
        while True:
            reply = self.call(operation, MaxResults=100, **request)
            yield from reply.get(key) or ()
            if not reply.get("NextToken"):
                return
            request["NextToken"] = reply["NextToken"]

    def cluster(self) -> Cluster:
        return Cluster.parse(self.call("DescribeCluster", ClusterName=self.name))

    def held_up(self, error: Rejected) -> str:
        """Why the rejected request may pass later; empty if it will not."""
        return self.cluster().busy or (error.message if error.for_now else "")

    @property
    def knows_logical_ids(self) -> bool:
        return "IncludeNodeLogicalIds" in self.operation("ListClusterNodes").input_shape.members

    def instances(self, cluster: Cluster, group: str | None = None) -> list[Instance]:
        request: dict[str, Any] = {"InstanceGroupNameContains": group} if group else {}
        if cluster.continuous and self.knows_logical_ids:
            request["IncludeNodeLogicalIds"] = True
        found = self._pages("ListClusterNodes", "ClusterNodeSummaries", ClusterName=self.name, **request)
        # The service's filter takes any group whose name contains this one.
        return [
            item for item in map(Instance.parse, found) if item.status != "NotFound" and group in (None, item.group)
        ]

    def locate(self, instances: list[Instance], running_only: bool = True) -> list[Instance]:
        """Fill in the addresses. Only an instance that the listing gave no host name costs a call."""
        for instance in instances:
            instance.address = instance.address or self.addresses.get(instance.id, "")
            if instance.id and not instance.address and (instance.running or not running_only):
                try:
                    found = self.call("DescribeClusterNode", ClusterName=self.name, NodeId=instance.id)
                except Rejected:  # It has gone since.
                    continue
                instance.address = self.addresses[instance.id] = found["NodeDetails"].get("PrivatePrimaryIp") or ""
        return instances

    def tags(self, cluster: Cluster) -> dict[str, str]:
        return {tag["Key"]: tag["Value"] for tag in self._pages("ListTags", "Tags", ResourceArn=cluster.arn)}


def _keep_body(http_response: Any, parsed: dict[str, Any], **_: Any) -> None:
    parsed["Body"] = http_response.content


def _lasting(cause: str, remedy: str) -> FleetError:
    return FleetError(cause, remedy, lasting=True)


def too_old(lack: str, needed: str = "") -> FleetError:
    which = f" to {needed} or newer" if needed else ""
    return _lasting(f"botocore {botocore.__version__} {lack}.", f"Upgrade it{which}: `pip install -U boto3 botocore`.")
