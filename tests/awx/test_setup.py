"""The setup playbook, with the real awx.awx, against a stand-in of the API. `make awx` runs it."""

import copy
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from checkout import CHECKOUT
from standins.awx import CONTENT, CREDENTIAL_TYPES, FOLDER
from standins.awx.api import TOKEN, Api
from standins.loopback import serving

# It has awx.awx 24.6.1. Installed, it would hide a dependency of ours on any of its other collections.
BUNDLE = "ansible==12.3.0"
SETTINGS = {
    "gpufleet_awx_name": "lab",
    "gpufleet_awx_organization": "Research",
    "gpufleet_awx_project_url": "https://git.example.org/fleet.git",
    "gpufleet_awx_image": "images.example.org/gpufleet-ee",
    "gpufleet_awx_inventory_file": "lab.fleet.yml",
    "gpufleet_awx_inventory_credential": "sync",
    "gpufleet_awx_credentials": ["ops"],
    "gpufleet_awx_approval_timeout": "600",
    "gpufleet_awx_scale_groups": ["a100", {"fleet_group": "h100", "fleet_cluster_group": "prod", "fleet_max": 8}],
}


@pytest.fixture(scope="module")
def api():
    with serving(Api(CHECKOUT)) as server:
        server.add("organizations", name="Research")
        for name in ("ops", "sync"):
            server.add("credentials", name=name)
        yield server


@pytest.fixture(scope="module")
def set_up(api, tmp_path_factory):
    folder = tmp_path_factory.mktemp("collections")
    subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, BUNDLE], check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as bundle:
        bundle.extractall(folder, [name for name in bundle.namelist() if name.startswith("ansible_collections/awx/")])
    wheel.unlink()

    def run(**changes):
        program = Path(sys.executable).with_name("ansible-playbook")
        return subprocess.run(
            [program, FOLDER / "setup.yml", "-e", json.dumps({**SETTINGS, **changes})],
            cwd=folder,
            env={
                "PATH": "/usr/bin:/bin",
                "HOME": str(folder),
                "LC_ALL": "C.UTF-8",
                "ANSIBLE_COLLECTIONS_PATH": str(folder),
                "CONTROLLER_HOST": api.url,
                "CONTROLLER_OAUTH_TOKEN": TOKEN,
            },
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    first = run()
    assert first.returncode == 0, first.stdout + first.stderr
    return run


pytestmark = pytest.mark.usefixtures("set_up")


def test_the_injectors_arrive_unevaluated(api):
    made = api.named("credential_types")
    assert {name: {key: made[name][key] for key in kind} for name, kind in CREDENTIAL_TYPES.items()} == CREDENTIAL_TYPES


def test_the_source_reads_the_project(api):
    source = api.named("inventory_sources")["lab"]
    assert {**source, "source_vars": json.loads(source["source_vars"])}.items() >= CONTENT["inventory_source"].items()
    assert source["source_project"] == api.named("projects")["lab"]["id"]
    assert source["credential"] == api.named("credentials")["sync"]["id"]


def test_every_playbook_has_a_template_with_its_survey(api):
    for playbook, entry in CONTENT["playbooks"].items():
        template = api.named("job_templates")[f"lab: {entry['name']}"]
        assert (template["playbook"], template["job_type"]) == (f"playbooks/{playbook}.yml", "run")
        assert (template["survey_enabled"], template["survey_spec"]["spec"]) == (True, entry["survey"])
        assert template["credentials"] == [api.named("credentials")["ops"]["id"]]


def test_each_workflow_goes_from_a_plan_through_an_approval_to_its_apply(api):
    approved = {name: entry for name, entry in CONTENT["playbooks"].items() if entry["approval"]}
    assert len(api.named("workflow_job_templates")) == len(approved)
    for playbook, entry in approved.items():
        workflow = api.named("workflow_job_templates")[f"lab: {entry['name']} (with approval)"]
        assert (workflow["survey_enabled"], workflow["survey_spec"]["spec"]) == (True, entry["survey"])
        assert workflow["ask_variables_on_launch"] is False
        every_node = api.named("workflow_job_template_nodes").values()
        nodes = [node for node in every_node if node["workflow_job_template"] == workflow["id"]]
        assert [node.get("success_nodes") for node in nodes] == [[nodes[1]["id"]], [nodes[2]["id"]], None]
        assert not any(node.keys() & {"always_nodes", "failure_nodes"} for node in nodes)
        plan, approval, apply = (api.objects[node["unified_job_template"]] for node in nodes)
        assert plan["playbook"] == apply["playbook"] == f"playbooks/{playbook}.yml"
        assert (plan["job_type"], approval["timeout"], apply["job_type"]) == ("check", 600, "run")
        assert json.loads(apply["extra_vars"]) == CONTENT["kinds"]["apply"]["extra_vars"]


def test_each_listed_group_is_scaled_every_minute(api):
    made, template = api.named("schedules"), api.named("job_templates")["lab: Scale nodes"]
    assert {name: schedule["extra_data"] for name, schedule in made.items()} == {
        "lab: Scale a100": {"fleet_group": "a100"},
        "lab: Scale prod h100": SETTINGS["gpufleet_awx_scale_groups"][1],
    }
    assert {(one["unified_job_template"], one["rrule"].split()[1]) for one in made.values()} == {
        (template["id"], "RRULE:FREQ=MINUTELY;INTERVAL=1")
    }
    assert template["allow_simultaneous"]


def test_a_second_run_changes_nothing(api, set_up):
    before = copy.deepcopy(api.objects)
    again = set_up(gpufleet_awx_playbooks=["scale_nodes"], gpufleet_awx_scale_groups="a100,")
    assert (again.returncode, api.objects) == (0, before), again.stdout
    # awx.awx takes a field that AWX drops from an approval for a secret, and so for a change.
    assert re.findall(r"^changed: .*", again.stdout, re.MULTILINE) == ["changed: [localhost] => (item=scale_nodes)"]
    assert "of workflow_approval_template" in " ".join(again.stderr.split())


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"gpufleet_awx_image": ""}, "Set gpufleet_awx_"),
        ({"gpufleet_awx_playbooks": ["add"]}, "a list out of status"),
        ({"gpufleet_awx_scale_groups": [{"group": "a100"}]}, "or has fleet_group"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_made(api, set_up, mistake, words):
    before = len(api.objects)
    refused = set_up(gpufleet_awx_name="other", **mistake)
    assert (refused.returncode, len(api.objects)) == (2, before)
    assert words in refused.stdout
