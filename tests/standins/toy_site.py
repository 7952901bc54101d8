"""Runs ansible-playbook on the platform example.toy.toy, with hosts that the connection `standin` answers for."""

import json
import os
import subprocess

from checkout import CHECKOUT, program

PROBE = "example.probes.probe"


class ToySite:
    def __init__(self, folder, results, size=5):
        self.folder, self.file = folder, folder / "cluster.json"
        nodes = {f"n{number}": {"gpus": 8, "reason": "", "jobs": []} for number in range(1, size + 1)}
        self.file.write_text(json.dumps({"nodes": nodes}))
        (folder / "events").touch()
        for module, result in results.items():
            (folder / f"{module}.json").write_text(result)
        self.hosts = [*nodes, "new", "ctl"]
        self.environment, self.groups = {}, {}
        self.variables = {
            "ansible_connection": "standin",
            "ansible_python_interpreter": "/usr/bin/python3",
            "fleet_platform": "example.toy.toy",
            "fleet_controller": "localhost",
            "fleet_expected_gpus": 8,
            "fleet_max_unavailable": 2,
            "fleet_drain_timeout": 60,
            "fleet_smoke_command": "smoke",
            "toy_file": str(self.file),
        }

    @property
    def nodes(self):
        return json.loads(self.file.read_text())["nodes"]

    @property
    def closed(self):
        return {name: node["reason"] for name, node in self.nodes.items() if node["reason"]}

    @property
    def events(self):
        return (self.folder / "events").read_text().splitlines()

    def change(self, name, **values):
        content = json.loads(self.file.read_text())
        content["nodes"][name].update(values)
        self.file.write_text(json.dumps(content))

    def set_queue(self, queue):
        self.file.write_text(json.dumps({**json.loads(self.file.read_text()), "queue": queue}))

    def start_job(self, name, **more):
        self.change(name, jobs=[{"id": "7", "user": "ada", "state": "RUNNING", "ends": "", **more}])

    def write(self, name, content):
        (self.folder / name).write_text(json.dumps(content))
        return str(self.folder / name)

    def run(self, playbook, *arguments, seconds=180, **variables):
        """A playbook of ours by its name, or a list of plays. The variables go without their prefix `fleet_`."""
        is_ours = isinstance(playbook, str)
        path = CHECKOUT / f"playbooks/{playbook}.yml" if is_ours else self.write("site.yml", playbook)
        groups = {name: {"hosts": dict.fromkeys(hosts)} for name, hosts in self.groups.items()}
        everything = {"hosts": dict.fromkeys(self.hosts), "vars": self.variables}
        inventory = self.write("hosts.json", {"all": everything, **groups})
        extra = json.dumps({f"fleet_{name}": value for name, value in variables.items()})
        environment = {
            **{key: value for key, value in os.environ.items() if not key.startswith(("ANSIBLE_", "PYTHONPATH"))},
            "ANSIBLE_COLLECTIONS_PATH": f"{CHECKOUT}/playbooks/collections:{CHECKOUT}/tests/collections",
            "ANSIBLE_CONNECTION_PLUGINS": str(CHECKOUT / "tests/standins/connection"),
            "ANSIBLE_HOME": str(self.folder / "ansible"),
            "STANDIN_HOSTS": str(self.folder),
            **self.environment,
        }
        earlier = set(self.folder.glob("fleet-reports/*.json"))
        done = subprocess.run(
            [program("ansible-playbook"), "-i", inventory, "-e", extra, *arguments, path],
            cwd=self.folder,
            env=environment,
            input="",
            capture_output=True,
            text=True,
            timeout=seconds,
        )
        print(done.stdout, done.stderr)
        errors = self.folder / "errors"
        assert not errors.exists(), errors.read_text()
        reports = [json.loads(one.read_text()) for one in set(self.folder.glob("fleet-reports/*.json")) - earlier]
        done.reports, done.report = reports, reports[0] if len(reports) == 1 else None
        done.outcomes = {name: node["outcome"] for report in reports for name, node in report["nodes"].items()}
        return done
