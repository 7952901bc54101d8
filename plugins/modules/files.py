#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: files
short_description: Read files, or write the edits that were planned from them on the control node
description:
  - Used by the collection's playbooks.
  - The host's half of the collection's file editors. It reads O(paths), up to 8 MiB each, or writes O(edits).
  - It writes all of the files or none. Writes are atomic, keep owner and mode, and never overwrite a concurrent edit.
  - The files can hold passwords, so set C(no_log) on the task.
author:
  - The gpufleet.cluster maintainers (@gpufleet)
extends_documentation_fragment:
  - gpufleet.cluster.attributes.plain
  - gpufleet.cluster.editing
  - gpufleet.cluster.editing.edits
options:
  paths:
    description: The files to read. C(~) is the home of the user that the task runs as.
    type: list
    elements: path
  missing_ok:
    description: Return a file that does not exist as empty, with an empty digest, instead of failing.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the layout
  gpufleet.cluster.files:
    paths: [~/pai-deploy/cluster-cfg/layout.yaml]
  register: layout
  no_log: true
"""

RETURN = r"""
files:
  description: Each file's absolute C(path), its C(real_path) past any links, C(content) as Latin-1 and C(digest).
  returned: with O(paths)
  type: list
  elements: dict
backups:
  description: The copies that were kept.
  returned: with O(edits)
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils import _edits
from ..module_utils._module import run_module

ARGUMENT_SPEC: dict[str, Any] = {
    **_edits.ARGUMENT_SPEC,
    "backup": {"type": "bool", "default": True},
    "paths": {"type": "list", "elements": "path"},
    "missing_ok": {"type": "bool", "default": False},
}


def operate(params: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    if params["paths"] is None:
        return _edits.edit(params["edits"], params["backup"], check_mode)
    return {"changed": False, "files": [_edits.read(path, params["missing_ok"]) for path in params["paths"]]}


def main() -> None:
    module = AnsibleModule(ARGUMENT_SPEC, mutually_exclusive=[("paths", "edits")], supports_check_mode=True)
    run_module(module, lambda: operate(module.params, module.check_mode))


if __name__ == "__main__":
    main()
