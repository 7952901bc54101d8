"""The collection as a whole: its layout, its documentation, and its modules through Ansible itself."""

import importlib
import json
import re

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import platform
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import variables as declared
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.steps import STEPS
from checkout import CHECKOUT, run

PLUGINS = "ansible_collections.gpufleet.cluster.plugins"
MODULES = sorted(path.stem for path in CHECKOUT.glob("plugins/modules/*.py"))


def ansible(*command, cwd=CHECKOUT, **environment):
    return run(*command, cwd=cwd, home=cwd / ".ansible", **environment)


@pytest.fixture(scope="module")
def documentation():
    return json.loads(ansible("ansible-doc", "--json", *(f"gpufleet.cluster.{name}" for name in MODULES)).stdout)


def test_the_clone_links_are_still_links():
    folder = CHECKOUT / "playbooks/collections/ansible_collections/gpufleet/cluster"
    assert {path.name: path.is_symlink() for path in folder.iterdir()} == dict.fromkeys(
        ("galaxy.yml", "meta", "plugins", "roles"), True
    )


def test_docs_and_messages_name_only_variables_that_exist():
    known = {*declared.every_spec(declared.CLUSTER), *declared.every_spec(declared.HOST)}
    files = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("plugins/**/*.py")]
    named = {name for path in files for name in re.findall(r"\bfleet_(?!hook_)\w+\b(?!{)", path.read_text())}
    plugins = {path.stem for path in CHECKOUT.glob("plugins/*/*.py")}
    assert named - known - plugins == set()


def test_only_internal_actions_have_no_module_to_document_them():
    actions = {path.stem for path in CHECKOUT.glob("plugins/action/*.py")}
    internal = {"fleet_role", "fleet_run", "fleet_step", "gpu_autoscaling_step", "spark_instance_group_step"}
    assert actions - set(MODULES) == internal


def test_every_operation_of_the_contract_has_a_step():
    parts = (platform.Scheduler, platform.Membership, platform.Registry, platform.Machines, platform.Trials)
    operations = {name for part in parts for name in vars(part) if not name.startswith("_")}
    beside_other_steps = {"brief", "debrief", "expect", "remember", "shun", "signals", "units"}
    assert operations - beside_other_steps == {step.operation for step in STEPS.values() if step.operation}


def test_every_task_file_that_the_engine_names_exists():
    named = set(re.findall(r'"(\w+\.yml)"', (CHECKOUT / "plugins/plugin_utils/_engine/lead.py").read_text()))
    assert named
    assert named <= {path.name for path in CHECKOUT.glob("roles/fleet/tasks/*.yml")}


@pytest.mark.parametrize("name", MODULES)
def test_documented_options_are_the_real_ones(name, documentation, monkeypatch):
    module = importlib.import_module(f"{PLUGINS}.modules.{name}")
    if hasattr(module, "main"):

        def capture(_module, argument_spec, **_):
            raise LookupError(argument_spec)

        monkeypatch.setattr("ansible.module_utils.basic.AnsibleModule.__init__", capture)
        with pytest.raises(LookupError) as captured:
            module.main()
        spec = captured.value.args[0]
    else:
        spec = importlib.import_module(f"{PLUGINS}.action.{name}").ActionModule.argument_spec

    def shape(options):
        return {key: (option.get("type", "str"), option.get("default")) for key, option in options.items()}

    assert shape(documentation[f"gpufleet.cluster.{name}"]["doc"].get("options") or {}) == shape(spec)


def test_slurm_conf_edits_with_no_slurm_installed(tmp_path):
    conf, original = tmp_path / "slurm.conf", b"NodeName=n[1-2] # caf\xe9\r\nPartitionName=p Nodes=n[1-2]\r\n"
    conf.write_bytes(original)

    def edit(*flags, **options):
        arguments = json.dumps({"path": str(conf), "nodes": "n3", **options})
        return ansible("ansible", "localhost", "-m", "gpufleet.cluster.slurm_conf", "-a", arguments, *flags).stdout

    adding = {"attributes": {"CPUs": 4}, "partitions": "p"}
    assert "+NodeName=n3 CPUs=4" in edit("--check", "--diff", **adding)
    assert conf.read_bytes() == original
    assert "CHANGED" in edit(**adding)
    assert b"Nodes=n[1-3]\r\n" in conf.read_bytes()
    assert "SUCCESS" in edit(**adding)
    assert "CHANGED" in edit(state="absent")
    assert conf.read_bytes() == original


def test_the_installed_collection_checks_localhost_with_no_configuration(tmp_path):
    installed = ansible(
        "ansible-galaxy", "collection", "install", "--offline", CHECKOUT, "-p", "collections", cwd=tmp_path
    )
    assert installed.returncode == 0, installed.stderr
    cpu_only = json.dumps({"fleet_expected_gpus": 0, "fleet_preflight": {"checks": ["cpu"]}})
    played = ansible(
        *("ansible-playbook", "gpufleet.cluster.preflight", "-e", cpu_only),
        cwd=tmp_path,
        ANSIBLE_COLLECTIONS_PATH=str(tmp_path / "collections"),
    )
    assert played.returncode == 0, played.stdout
    (report,) = tmp_path.glob("fleet-reports/*.json")
    assert json.loads(report.read_text())["nodes"]["localhost"]["outcome"] == "passed"
    partial = ansible(
        *("ansible-playbook", "gpufleet.cluster.preflight", "--tags", "gpu"),
        cwd=tmp_path,
        ANSIBLE_COLLECTIONS_PATH=str(tmp_path / "collections"),
    )
    assert "--tags would run only a part" in partial.stderr
