"""The surveys against the roles' argument specs, and their answers through ansible-runner."""

import re

import pytest
import yaml
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import settings
from checkout import CHECKOUT
from standins.awx import CONTENT, rules
from standins.awx.jobs import Awx

ENTRIES = CONTENT["playbooks"]
SPECS = {
    name: option
    for path in CHECKOUT.glob("roles/*/meta/argument_specs.yml")
    for entry_point in yaml.safe_load(path.read_text())["argument_specs"].values()
    for name, option in entry_point.get("options", {}).items()
}
QUESTIONS = {question["variable"]: question for entry in ENTRIES.values() for question in entry["survey"]}
QUESTION_TYPES = {"str": "text", "raw": "text", "path": "text", "list": "text", "int": "integer", "float": "float"}
# They describe the site, not one run.
LEFT_TO_THE_INVENTORY = {
    *("platform", "controller", "login_nodes", "capabilities", "publish", "placement", "hooks"),
    *("boot_timeout", "lock_timeout", "smoke_command", "smoke_user", "smoke_timeout", "speed_warn", "speed_fail"),
    *("acceptance_command", "acceptance_floor", "acceptance_min_nodes", "acceptance_timeout"),
    *("report_dir", "keep_reports", "metrics_file", "notify", "save_baseline"),
}


def as_answer(value):
    if isinstance(value, list):
        return "\n".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def test_every_public_playbook_has_a_template_and_awx_finds_it():
    public = {path.stem for path in CHECKOUT.glob("playbooks/[!_]*.yml")}
    assert ENTRIES.keys() == public
    found = rules.playbooks(CHECKOUT / "playbooks")
    assert {name for name in found if not name.startswith("_")} == {
        *(f"{name}.yml" for name in public),
        *("awx/setup.yml", "awx/project.yml"),
    }


@pytest.mark.parametrize("playbook", ENTRIES)
def test_awx_takes_the_survey(playbook):
    entry = ENTRIES[playbook]
    rules.check_survey({"name": entry["name"], "description": entry["description"], "spec": entry["survey"]})
    # Either would override what is meant to decide: the inventory, or the plan job.
    assert not any("default" in question or question["variable"] == "fleet_plan" for question in entry["survey"])


@pytest.mark.parametrize("variable", QUESTIONS)
def test_a_question_agrees_with_its_argument_spec(variable):
    question, spec = QUESTIONS[variable], SPECS[variable]
    choices = ["true", "false"] if spec["type"] == "bool" else spec.get("choices")
    assert question.get("choices") == choices
    assert question["type"].replace("textarea", "text") == (
        "multiplechoice" if choices else QUESTION_TYPES[spec["type"]]
    )
    usual = re.findall(r"Usually (.+)\.$", question["question_description"])
    assert usual == ([as_answer(spec["default"])] if "default" in spec and not question["required"] else [])


@pytest.mark.parametrize("variable", [name for name in QUESTIONS if name.startswith("fleet_")])
def test_answers_work_as_text_and_blanks_yield_to_the_inventory(variable):
    def read(*values):
        (value,) = settings.read({variable: SPECS[variable]}, *({variable: value} for value in values)).values()
        return value

    kind = {"bool": bool, "int": int, "list": list}.get(SPECS[variable]["type"], str)
    for answer in QUESTIONS[variable].get("choices", ["0", "3"]):
        assert (as_answer(read(answer)), type(read(answer))) == (answer, kind)
        assert read("", answer) == read(answer)
    assert read("") == SPECS[variable].get("default")


def test_every_variable_of_a_run_is_asked_for_or_left_to_the_inventory():
    specs = yaml.safe_load((CHECKOUT / "roles/fleet/meta/argument_specs.yml").read_text())["argument_specs"]
    unasked = specs["main"]["options"].keys() - QUESTIONS.keys() - {"fleet_plan"}
    assert unasked == {f"fleet_{name}" for name in LEFT_TO_THE_INVENTORY}


@pytest.mark.parametrize("playbook", ["remove_nodes", "repair_nodes"])
def test_a_roll_can_be_shaped_and_needs_no_answer(playbook):
    """With `detach`, a fleet_drain_timeout that was always sent would make every run wait."""
    required = {question["variable"]: question["required"] for question in ENTRIES[playbook]["survey"]}
    for name in ("select", "exclude", "window", "backfill", "signal", "grace", "together", "drain_timeout"):
        assert required[f"fleet_{name}"] is False


@pytest.fixture
def awx(tmp_path, clone):
    """With this machine under two names."""
    awx = Awx(tmp_path, clone)
    local = {"ansible_connection": "local", "ansible_python_interpreter": "/usr/bin/python3"}
    cpu_only = {"fleet_expected_gpus": 0, "fleet_preflight": {"checks": ["cpu"]}}
    awx.inventory["all"] = {"hosts": ["n1", "n2"], "vars": {**local, **cpu_only}}
    return awx


def test_an_unanswered_question_leaves_the_inventory_s_value_in_force(awx):
    awx.inventory["all"]["vars"]["fleet_nodes"] = "n2"
    job = awx.launch("preflight")
    assert job.successful, job.output
    assert job.artifacts["gpufleet_outcome"]["nodes"] == {"n2": "passed"}


def test_an_apply_job_refuses_to_run_without_a_plan(awx):
    awx.inventory["new_nodes"] = {"hosts": ["n2"]}
    awx.inventory["all"]["vars"].update(fleet_platform="slurm", fleet_controller="n1")
    job = awx.launch("add_nodes", "apply")
    outcome = job.artifacts["gpufleet_outcome"]
    assert (job.successful, outcome["succeeded"], outcome["nodes"], job.changes) == (False, False, {}, 0)
    assert "holds no plan" in outcome["error"]
