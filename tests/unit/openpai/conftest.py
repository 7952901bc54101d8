import json
import re
import sys

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._pai import paictl
from standins import paictl as standin

MASTER = {"ctl": "10.0.0.1"}
WORKERS = {"gpu01": "10.0.0.11", "gpu02": "10.0.0.12"}


class DevBox:
    """A folder with the paictl stand-in, whose cluster is a JSON file."""

    def __init__(self, folder):
        self.folder, self.config, self.kubeconfig = folder, folder / "cluster-cfg", folder / "cluster.json"
        self.program = folder / "paictl.py"
        self.program.write_text(re.sub("^#!.*", f"#!{sys.executable}", standin.PROGRAM.read_text()))
        self.program.chmod(0o755)
        self.original = standin.config_files(MASTER, WORKERS)
        self.grown = standin.config_files(MASTER, {**WORKERS, "gpu03": "10.0.0.13"})
        self.config.mkdir()
        for name, text in self.original.items():
            (self.config / name).write_text(text)
        maps = {
            "pai-cluster-id": {"cluster-id": standin.CLUSTER_ID},
            "pai-configuration": self.original,
            "pai-services": dict.fromkeys(("hivedscheduler", "rest-server", "job-exporter"), "gpu01 gpu02"),
        }
        self.kubeconfig.write_text(json.dumps({"maps": maps, "labels": dict.fromkeys([*MASTER, *WORKERS, "gpu03"])}))

    @property
    def state(self):
        return json.loads(self.kubeconfig.read_text())

    @property
    def pushed(self):
        return self.state["maps"]["pai-configuration"]

    @property
    def services(self):
        return self.state["maps"]["pai-services"]

    @property
    def local(self):
        return {name: (self.config / name).read_text() for name in self.original}

    @property
    def calls(self):
        """Those that change something."""
        lines = (self.folder / "calls").read_text().splitlines() if (self.folder / "calls").exists() else []
        return [line for line in lines if line not in ("get-id", "pull")]

    def alter(self, change):
        state = self.state
        change(state)
        self.kubeconfig.write_text(json.dumps(state))

    def push(self, files):
        """As a colleague would, from another machine."""
        self.alter(lambda state: state["maps"]["pai-configuration"].update(files))

    def set_faults(self, faults):
        (self.folder / "faults.json").write_text(json.dumps(faults))

    def params(self, **given):
        return {
            "config_dir": str(self.config),
            "executable": str(self.program),
            "kubeconfig": str(self.kubeconfig),
            "based_on": None,
            "contents": None,
            "edits": [],
            "restart": False,
            "timeout": 30,
            "actor": "tester",
            "lock_timeout": 0,
            **given,
        }

    def growing(self, **given):
        """The module's parameters for adding gpu03."""
        contents = {name: self.grown[name] for name in (paictl.LAYOUT, paictl.SERVICES)}
        edits = [
            {
                "path": str(self.config / name),
                "digest": paictl._files.digest(self.local[name].encode()),
                "content": text,
            }
            for name, text in contents.items()
        ]
        return self.params(based_on=paictl.digest(self.pushed), contents=contents, edits=edits, **given)


@pytest.fixture
def dev_box(tmp_path):
    return DevBox(tmp_path)
