# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

from typing import Any

from ..module_utils._errors import FleetError
from ..plugin_utils._action import FleetAction, node_names, retry_on_conflict
from ..plugin_utils._slurm_conf import add, gres, syntax
from ..plugin_utils._slurm_conf.config import Config
from ..plugin_utils._slurm_conf.remove import remove


class ActionModule(FleetAction):
    argument_spec = {
        "path": {"type": "str", "default": "/etc/slurm/slurm.conf"},
        "nodes": {"type": "raw", "required": True},
        "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
        "attributes": {"type": "dict", "default": {}},
        "partitions": {"type": "list", "elements": "str", "default": []},
        "switch": {"type": "str"},
        "gpu_files": {"type": "str"},
        "force": {"type": "bool", "default": False},
        "backup": {"type": "bool", "default": True},
    }

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        names = node_names(options)
        return retry_on_conflict(lambda: self._edit(names, options))

    def _edit(self, names: list[str], options: dict[str, Any]) -> dict[str, Any]:
        before = Config.load(self.require("slurm_conf_info", {"path": options["path"]}, secret=True)["files"])

        def writable(path: str) -> bool:
            return bool(options["force"] or path not in before.files or not before.manager(path))

        after = remove(before, names) if options["state"] == "absent" else _present(before, names, options, writable)
        changed = after.changed()
        for path in changed:
            if not writable(path):
                raise FleetError(
                    f"Another tool writes {path}: {before.manager(path)!r}.", "Make the change there, or set force."
                )
        backups = []
        if changed and not self._task.check_mode:
            backups = self.require("files", {"edits": after.edits(), "backup": options["backup"]})["backups"]
        diff = {"diff": after.diff()} if self._task.diff else {}
        return {"changed": bool(changed), "files": changed, "backups": backups, **diff}


def _present(config: Config, names: list[str], options: dict[str, Any], writable: add.Writable) -> Config:
    known = config.nodes()
    config = add.define(config, names, syntax.checked(options["attributes"]), writable)
    partitions = [name for given in options["partitions"] for name in given.replace(",", " ").split()]
    config = add.join_partitions(config, names, partitions, writable)
    files, now = options["gpu_files"], config.nodes()
    altered = [name for name in names if name not in known or known[name].get("Gres") != now[name].get("Gres")]
    if files or config.root("gres"):
        config = gres.describe_defined(config, names if files else altered, files, writable)
    return add.attach(config, names, options["switch"]) if options["switch"] else config
