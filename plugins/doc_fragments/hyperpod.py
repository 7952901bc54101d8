# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  cluster_name:
    description: The HyperPod cluster's name or ARN.
    type: str
    required: true
  region:
    description: By default the ARN's region, E(AWS_REGION), E(AWS_DEFAULT_REGION) or the profile's region.
    type: str
    aliases: [aws_region]
  profile:
    description: A profile in C(~/.aws/config), which may assume a role. By default E(AWS_PROFILE). Excludes the keys.
    type: str
    aliases: [aws_profile]
  access_key:
    description: By default E(AWS_ACCESS_KEY_ID) or E(AWS_ACCESS_KEY), and then wherever else boto3 finds credentials.
    type: str
    aliases: [aws_access_key_id, aws_access_key]
  secret_key:
    description: By default E(AWS_SECRET_ACCESS_KEY) or E(AWS_SECRET_KEY).
    type: str
    aliases: [aws_secret_access_key, aws_secret_key]
  session_token:
    description: For temporary keys. By default E(AWS_SESSION_TOKEN) or E(AWS_SECURITY_TOKEN).
    type: str
    aliases: [aws_session_token]
  assume_role_arn:
    description: A role to assume with those credentials.
    type: str
    aliases: [iam_role_arn]
  endpoint_url:
    description: SageMaker's endpoint, if not the usual one. By default E(AWS_URL). E(AWS_ENDPOINT_URL_STS) sets STS's.
    type: str
    aliases: [aws_endpoint_url]
  aws_ca_bundle:
    description: The certificates to check the endpoint against. By default E(AWS_CA_BUNDLE).
    type: path
  validate_certs:
    description: Check the endpoint's certificate.
    type: bool
    default: true
  aws_config:
    description: Arguments for botocore's C(Config), such as C(proxies). By default a request gets seven jittered tries.
    type: dict
requirements:
  - boto3 1.35.53 or newer; 1.40.3 for continuous clusters, and 1.41.1 to replace or reboot
notes:
  - The connection options are named as in amazon.aws, and are read on the host where the task runs.
"""

    CHANGE = r"""
options:
  wait:
    description: Wait until HyperPod has finished, and show what is left every 20 seconds.
    type: bool
    default: true
  timeout:
    description: How long to wait, for a cluster update in the way too, in seconds or as text such as V(90m).
    type: raw
    default: 3600
  protected_groups:
    description:
      - Instance groups to refuse, beside those that HyperPod itself marks as controllers or login nodes.
      - An older Slurm cluster marks none. There the default is each group with C(controller), C(login) or C(head) in
        its name.
    type: list
    elements: str
  progress:
    description: Carries a long wait from one run of the module to the next. Leave it unset.
    type: dict
    default: {}
"""

    NODES = r"""
options:
  node_ids:
    description: Instance ids, as a list or as text with commas or spaces.
    type: raw
  node_logical_ids:
    description: Logical ids, in the same forms. Only a continuous cluster has them.
    type: raw
"""
