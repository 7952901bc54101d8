# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
requirements:
  - openstacksdk >= 1, on the host that runs the module
  - Placement with microversion 1.37, and the role admin or service
notes:
  - The connection options have the names of openstack.cloud. With none of them, E(OS_CLOUD) or the other C(OS_*)
    variables are used, so AWX's credentials work.
options:
  cloud:
    description:
      - The name of a cloud in clouds.yaml, or a dictionary like one of that file's entries.
      - With a dictionary, the C(OS_*) variables are ignored. The options below override either form.
    type: raw
  auth:
    description: The credentials, such as C(auth_url), C(username), C(password) and C(project_name).
    type: dict
  auth_type:
    description: The authentication plugin, such as V(v3applicationcredential). By default a password.
    type: str
  region_name:
    description: The region.
    type: str
  interface:
    description: Which of the catalog's endpoints to use. By default the cloud's own setting, or V(public).
    type: str
    choices: [public, internal, admin]
    aliases: [endpoint_type]
  validate_certs:
    description: Verify the servers' certificates. They are verified unless this or the cloud says otherwise.
    type: bool
    aliases: [verify]
  ca_cert:
    description: The path of the cloud's CA certificate.
    type: path
    aliases: [cacert]
  client_cert:
    description: The path of a client certificate.
    type: path
    aliases: [cert]
  client_key:
    description: The path of its key.
    type: path
    aliases: [key]
  api_timeout:
    description: Seconds to wait for one answer. By default the cloud's own setting, or 60.
    type: int
  secrets:
    description: More values to mask in all output. The passwords and tokens in O(cloud) and O(auth) always are.
    type: list
    elements: str
"""
