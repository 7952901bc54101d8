"""An operator's kubespray checkout, and how its own Ansible is run."""

from __future__ import annotations

import configparser
import json
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

from .._commands import search_path
from .._errors import FleetError
from .._text import some

ARGUMENT_SPEC: dict[str, Any] = {
    "directory": {"type": "path", "required": True},
    "inventory": {"type": "str"},
    "executable": {"type": "str", "default": "ansible-playbook"},
    "vars_files": {"type": "list", "elements": "str", "default": []},
    "vault_password_file": {"type": "str", "no_log": False},
}

_INVENTORY_NAMES = ("hosts.yml", "hosts.yaml", "hosts.ini", "inventory.ini", "inventory.yml", "inventory.yaml")
_SHIPPED_INVENTORIES = ("sample", "local")
# remove-node.yml takes its hosts from the first, and registers the second.
_RESERVED_VARIABLE = re.compile(r"""(?:^|\A\s*\{\s*)["']?(nodes?)["']?[ \t]*:""", re.MULTILINE)
_DEFAULT_SSH_ARGS = "-C -o ControlMaster=auto -o ControlPersist=60s"


def find_folder(directory: str) -> Path:
    folder = Path(directory).absolute()
    if not (folder / "scale.yml").is_file() or not (folder / "remove-node.yml").is_file():
        raise FleetError(
            f"{folder} is not a kubespray checkout: it needs scale.yml and remove-node.yml.",
            "Set fleet_kubespray_dir to the one that built the cluster.",
        )
    return folder


def find_inventory(folder: Path, given: str | None) -> Path:
    if given:
        return _file(folder, given, "fleet_kubespray_inventory")
    found = [path for name in _INVENTORY_NAMES for path in sorted(folder.glob(f"inventory/*/{name}"))]
    found = [path for path in found if path.parent.name not in _SHIPPED_INVENTORIES]
    if len(found) != 1:
        listed = some(str(path.relative_to(folder)) for path in found) or "no inventory of yours"
        raise FleetError(f"{folder} has {listed}.", "Set fleet_kubespray_inventory to the cluster's inventory file.")
    return found[0]


def find_executable(folder: Path, given: str) -> str:
    wanted = str(folder / os.path.expanduser(given)) if os.sep in given else given
    found = shutil.which(wanted, path=os.pathsep.join([search_path(), os.path.expanduser("~/.local/bin")]))
    if not found:
        raise FleetError(
            f"{wanted} is not installed on this host, and kubespray needs it.",
            f"Install {folder}/requirements.txt, and set fleet_kubespray_executable to its ansible-playbook.",
        )
    return found


def _file(folder: Path, name: str, variable: str) -> Path:
    path = folder / os.path.expanduser(name)
    if not path.is_file():
        raise FleetError(f"There is no file {path}.", f"Check {variable}.")
    return path


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


@dataclass
class Checkout:
    folder: Path
    inventory: Path
    executable: str
    vars_files: list[Path]
    vault_password_file: Path | None

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Checkout:
        folder, vault = find_folder(params["directory"]), params["vault_password_file"]
        vars_files = [_file(folder, name, "fleet_kubespray_vars_files") for name in params["vars_files"]]
        for path in vars_files:
            if found := _RESERVED_VARIABLE.search(_read(path)):
                raise FleetError(f"{path} sets `{found.group(1)}`, which kubespray uses itself.", "Rename or drop it.")
        return cls(
            folder,
            find_inventory(folder, params["inventory"]),
            find_executable(folder, params["executable"]),
            vars_files,
            _file(folder, vault, "fleet_kubespray_vault_password_file") if vault else None,
        )

    def playbook(self, name: str) -> str | None:
        """Helper playbooks came with 2.13, and moved into a folder with 2.22."""
        return next((path for path in (f"playbooks/{name}", name) if (self.folder / path).is_file()), None)

    @property
    def removes_one_at_a_time(self) -> bool:
        """2.11 and 2.12 delete only the first of several nodes."""
        return self.playbook("facts.yml") is None

    def texts(self) -> list[str]:
        """The files that may hold passwords."""
        beside = [path for kind in ("group", "host") for path in self.inventory.parent.glob(f"{kind}_vars/**/*")]
        return [_read(path) for path in (self.inventory, *self.vars_files, *beside) if path.is_file()]

    def command(self, playbook: str, arguments: Sequence[str], variables: Mapping[str, Any]) -> list[str]:
        argv = [self.executable, "-i", str(self.inventory), playbook, "--become", "--become-user=root", *arguments]
        argv += [f"--extra-vars=@{path}" for path in self.vars_files]
        argv += [f"--vault-password-file={self.vault_password_file}"] if self.vault_password_file else []
        # As JSON, because up to 2.14 the text "false" counts as true. Last, so that no file overrides them.
        return [*argv, f"--extra-vars={json.dumps(variables)}"] if variables else argv

    def environment(self, impatient: bool) -> dict[str, str]:
        ours = ("ANSIBLE_", "_ANSIBLE_", "PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")
        environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        config = self.folder / "ansible.cfg"
        if config.is_file():  # Ansible would ignore it in a folder that anybody can write to.
            environment["ANSIBLE_CONFIG"] = str(config)
        if impatient:  # kubespray asks for 100 attempts, and ssh takes the first value that it meets.
            environment["ANSIBLE_SSH_ARGS"] = f"-o ConnectionAttempts=2 {_ssh_args(config)}"
        return {
            **environment,
            "PATH": os.pathsep.join([os.path.dirname(self.executable), search_path()]),
            "LC_ALL": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            # We read the output.
            "ANSIBLE_STDOUT_CALLBACK": "default",
            "ANSIBLE_CALLBACK_RESULT_FORMAT": "json",
            "ANSIBLE_NOCOLOR": "1",
            "ANSIBLE_NOCOWS": "1",
            "ANSIBLE_RETRY_FILES_ENABLED": "0",
        }


def _ssh_args(config: Path) -> str:
    parser = configparser.ConfigParser(inline_comment_prefixes=(";",), interpolation=None)
    try:
        parser.read(config, encoding="utf-8")
    except (configparser.Error, UnicodeError) as error:
        raise FleetError(f"{config} cannot be read: {type(error).__name__}.", "Fix it, then run again.") from None
    return parser.get("ssh_connection", "ssh_args", fallback=_DEFAULT_SSH_ARGS)
