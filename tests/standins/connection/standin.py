"""A connection to healthy GPU nodes and their Slurm controller, answered in this process.

The folder that STANDIN_HOSTS names holds `nodes`, one name a line, and MODULE.json for each result that is recorded.
HOST.MODULE.json takes its place for one host. Commands and reboots are noted in `events`, and none is run.
"""

import ast
import json
import os
import re
import time
import uuid
from importlib import import_module
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: standin
short_description: Answer for hosts that do not exist
description: Opens no socket and starts no process.
author: The gpufleet.cluster maintainers (@gpufleet)
options:
  host:
    description: The host to answer for.
    vars: [{name: inventory_hostname}, {name: ansible_host}]
"""

FOLDER = Path(os.environ["STANDIN_HOSTS"])
CLUSTER = {
    "name": "bench",
    "version": "24.11.5",
    "hostname": "ctl",
    "controllers": [{"name": "ctl", "address": "ctl", "up": True}],
    "port": 6817,
    "auth_type": "auth/munge",
    "uses_munge": True,
    "slurm_key_path": "",
    "slurm_user": "slurm",
    "slurm_uid": 64030,
    "select_type": "select/cons_tres",
    "gres_types": ["gpu"],
    "topology": "topology/default",
    "max_nodes": 65536,
    "slurmd_files": ["/var/log/slurm/slurmd.log", "/run/slurmd.pid", "/var/spool/slurmd"],
    "conf_path": "/etc/slurm/slurm.conf",
    "conf_loaded": True,
    "distribution": "configless",
    "tree_width": 65533,
    "spared_by_suspend": {},
    "suspend_lifts_drain": False,  # The released version reads this instead.
    "read_only": [],
    "restartable": True,
    "partitions": {"gpu": "UP"},
    "reconfig_flags": [],
    "lock_holder": "",
    "pending": {"serial": 0, "reload": None, "behind": {}, "superseded": [], "departed": []},
}
HARDWARE = {"CPUs": 192, "Boards": 1, "SocketsPerBoard": 2, "CoresPerSocket": 48, "ThreadsPerCore": 2}
SPEEDS = {"arithmetic": 51.2, "memory": 2950.0, "host_to_device": 54.1, "gpu_to_gpu": 370.5}
MEASUREMENT = {
    "version": 1,
    "machine": "HGX H100",
    "gpus": [{"bus": f"0000:{bus}8:00.0", "model": "NVIDIA H100 80GB HBM3", **SPEEDS} for bus in range(1, 9)],
}
MOST_REFERENCES = 64


def load(name, default):
    path = FOLDER / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else default


def save(name, value):
    draft = FOLDER / f"{name}.{os.getpid()}"
    draft.write_text(json.dumps(value))
    draft.replace(FOLDER / f"{name}.json")


def log(name, line):
    with (FOLDER / name).open("a") as file:
        print(line, file=file)


def product(name):
    """From the tree whose playbook is running. Late, so that its own workers do not find it loaded for them."""
    return import_module(f"ansible_collections.gpufleet.cluster.plugins.{name}")


def slurm():
    """The product's client over idle nodes. drains.json has the reason of each that is drained."""
    model = product("module_utils._slurm.model")

    class Controller(product("module_utils._slurm.client").Slurm):
        def config(self):
            return {"SlurmctldParameters": "", "SuspendProgram": "", "StateSaveLocation": str(FOLDER)}

        def nodes(self):
            drains = load("drains", {})
            alike = {"partitions": ["gpu"], "gres": "gpu:h100:8", "version": CLUSTER["version"]}
            return {
                name: model.Node(name, "IDLE", ["DRAIN"] * (name in drains), drains.get(name, ""), **alike)
                for name in (FOLDER / "nodes").read_text().split()
            }

        def run(self, *words, check=True):
            given = dict(word.split("=", 1) for word in words if "=" in word)
            if words[:2] != ("scontrol", "update") or given.get("State") not in ("DRAIN", "RESUME"):
                raise NotImplementedError(f"the command {' '.join(words)}")
            marker = given["State"] == "DRAIN" and given.get("Reason", "").rstrip()
            drains = load("drains", {}) | dict.fromkeys(given["NodeName"].split(","), marker)
            save("drains", {name: reason for name, reason in drains.items() if reason})
            (FOLDER / "node_state").write_text(f"{uuid.uuid4()} {' '.join(filter(None, drains.values()))}")

    return Controller()


class Modules:
    """A method for each module, which takes its options."""

    def __init__(self, host, check_mode):
        self._host, self._check_mode = host, check_mode
        self._id = uuid.uuid5(uuid.NAMESPACE_DNS, host)

    def _recorded(self, module):
        """With GPU UUIDs of this host's own."""
        own = FOLDER / f"{self._host}.{module}.json"
        return json.loads(
            (own if own.exists() else FOLDER / f"{module}.json").read_text().replace("@HOST@", self._id.hex[:8])
        )

    def _stamp(self, stamp):
        if not self._check_mode:
            save(f"{self._host}.stamp", stamp)
        return {"changed": True, "node": {"stamp": stamp}}

    def ping(self, options):
        return {"ping": "pong"}

    def command(self, options):
        """After `unplug`, the host is unreachable. `power on HOST` and `power off HOST` are for its BMC."""
        words = options.get("argv") or options["_raw_params"].split()
        if words == ["unplug"]:
            save(f"{self._host}.unplugged", True)
            raise AnsibleConnectionFailure("Connection closed")
        if words[0] == "power":
            switch(words[2], is_on=words[1] == "on")
        log("events", " ".join([self._host, "runs", *(word for word in words if "\n" not in word)]))
        return {"changed": True, "rc": 0, "stdout": "", "stderr": ""}

    def setup(self, options):
        facts = {"distribution": "Ubuntu", "distribution_version": "24.04", "os_family": "Debian"}
        return {"ansible_facts": {f"ansible_{name}": value for name, value in facts.items()}}

    def find(self, options):
        if options["patterns"] != ["shutdown"]:
            raise NotImplementedError(f"a find of {options['patterns']}")
        return {"files": [{"path": "/sbin/shutdown"}]}

    def accelerator_facts(self, options):
        return self._recorded("accelerator_facts")

    def gpu_preflight(self, options):
        result = self._recorded("gpu_preflight")
        return result | {"checks": result["checks"][:1]} if options.get("checks") == ["driver"] else result

    def fleet_notes(self, options):
        name = f"{options['name']}.note"
        merged = {**load(name, {}), **options["changes"]}
        entries = {key: value for key, value in merged.items() if value is not None}
        save(name, entries)
        return {"entries": entries}

    def fleet_machine(self, options):
        machine = {
            "hostname": self._host,
            "names": [],
            "machine_id": self._id.hex,
            "system_uuid": str(self._id),
            "boot_id": boot_id(self._host),
            "daemons": {"slurmd": {"names": [], "cluster": CLUSTER["name"]}, "kubelet": {"names": []}},
        }
        written = self._stamp(options["stamp"]) if options.get("stamp") else {}
        return {"machine": machine, "work": [], "stamp": load(f"{self._host}.stamp", {}), **written}

    def fleet_stamp(self, options):
        if options.get("id") is not None:
            return self._stamp({"format": 1, "id": options["id"], "at": time.strftime("%FT%TZ", time.gmtime())})
        if options.get("stamp"):
            return self._stamp(options["stamp"])
        return {"node": {"stamp": load(f"{self._host}.stamp", {})}}

    def slurmd_info(self, options):
        hardware = HARDWARE | {"RealMemory": 2063920}
        return {"node": {"installed": True, "hostname": self._host, "address": self._host, "hardware": hardware}}

    def slurmd(self, options):
        if options["state"] != "inspected":
            raise NotImplementedError(f"slurmd with the state {options['state']}")
        return self.slurmd_info(options)

    def slurm_cluster_info(self, options):
        nodes = {name: node.as_dict() for name, node in slurm().nodes().items()}
        return {"cluster": CLUSTER, "nodes": nodes, "files": [], "addresses": {}}

    def slurm_wait(self, options):
        return product("module_utils._slurm.waiting").wait_until_empty(slurm(), options["nodes"], 0)

    def slurm_drain(self, options):
        module, controller = product("modules.slurm_drain"), slurm()
        if hasattr(module.drain, "unproven"):
            module.drain.unproven.PATH = FOLDER / "unproven.json"
        params = {name: spec.get("default") for name, spec in module.ARGUMENT_SPEC.items()} | options
        real, module.client.Slurm = module.client.Slurm, lambda prefix: controller
        try:
            return module.change(params | {"lock_file": FOLDER / "lock"}, self._check_mode)
        finally:
            module.client.Slurm = real

    def slurm_smoke_test(self, options):
        names, known = [] if self._check_mode else options["nodes"], []
        if names:
            marker = options.get("marker") or f"gpufleet/1 joining: {options['actor']}"
            save("drains", load("drains", {}) | dict.fromkeys(names, marker))
            known = [name for name in load("measured", []) if name not in names]
            save("measured", [*known, *names])
        return {
            "changed": True,
            "details": dict.fromkeys(names, "smoke job passed"),
            "speeds": dict.fromkeys(names, MEASUREMENT),
            "known_speeds": dict.fromkeys(known[:MOST_REFERENCES], MEASUREMENT),
            **{key: {} for key in ("failures", "intruders", "links")},
        }


def boot_id(host):
    return load(f"{host}.boot", str(uuid.uuid5(uuid.NAMESPACE_URL, host)))


def switch(host, is_on):
    """A machine that has just got power misses the first connection, as it is still booting."""
    if is_on and load(f"{host}.unplugged", False):
        save(f"{host}.boot", str(uuid.uuid4()))
        save(f"{host}.booting", True)
    save(f"{host}.unplugged", not is_on)


def run_command(host, command):
    """Those of ansible.builtin.reboot, of the wait for a boot, and of the test whether a host answers."""
    if "/sbin/shutdown -r" in command:
        log("events", f"reboot {host}")
        save(f"{host}.boot", str(uuid.uuid4()))
    elif "random/boot_id" in command:
        return boot_id(host)
    elif "is-system-running" not in command and "'true && " not in command and not command.endswith(" -c true"):
        raise NotImplementedError(f"the command {command}")
    return ""


def read_payload(payload):
    """The module's full name, and its arguments as JSON."""
    if found := re.search(rb"\n +ANSIBALLZ_PARAMS = (.*)", payload):  # Before ansible-core 2.19.
        return re.search(rb"run_module\(mod_name='(.*?)'", payload)[1].decode(), ast.literal_eval(found[1].decode())

    def argument(name):
        start = payload.index(f"\n{name}=".encode(), payload.rindex(b"_ansiballz_main(\n")) + len(name) + 2
        return ast.literal_eval(payload[start : payload.index(b",\n", start)].decode())

    return argument("ansible_module"), argument("params")


def run_module(host, payload):
    module, params = read_payload(payload)
    name, given = module.rpartition(".")[2], json.loads(params)["ANSIBLE_MODULE_ARGS"]
    if not hasattr(Modules, name):
        raise NotImplementedError(f"the module {name}")
    options = {key: value for key, value in given.items() if not key.startswith(("_ansible_", "nvml_bindings"))}
    result = getattr(Modules(host, given["_ansible_check_mode"]), name)(options)
    return json.dumps({"changed": False, **result, "invocation": {"module_args": options}})


class Connection(ConnectionBase):
    transport = "standin"
    has_pipelining = always_pipeline_modules = True

    def _connect(self):
        self._connected = True
        return self

    def exec_command(self, cmd, in_data=None, sudoable=True):
        started, host = time.process_time(), self.get_option("host")
        if load(f"{host}.unplugged", False):
            raise AnsibleConnectionFailure("No route to host")
        if sudoable and (load(f"{host}.hangs", False) or load(f"{host}.sudo-hangs", False)):
            raise AnsibleConnectionFailure("Timeout (12s) waiting for privilege escalation prompt: ")
        if load(f"{host}.hangs", False):
            raise AnsibleConnectionFailure("Connection timed out during banner exchange")
        if load(f"{host}.asks-password", False):
            raise AnsibleError("Missing sudo password")
        if load(f"{host}.booting", False):
            save(f"{host}.booting", False)
            raise AnsibleConnectionFailure("Connection refused")
        try:
            printed = run_module(host, in_data) if in_data else run_command(host, cmd)
        except AnsibleConnectionFailure:
            raise
        except Exception as error:
            # Also in a file, as a task may ignore its failure.
            log("errors", message := f"The stand-in {host} cannot answer: {error!r}")
            raise AnsibleError(message) from error
        log("seconds", time.process_time() - started)
        return 0, printed.encode(), b""

    def put_file(self, in_path, out_path):
        raise AnsibleError(f"The stand-in copies no file: {in_path}")

    fetch_file = put_file

    def close(self):
        self._connected = False

    reset = close
