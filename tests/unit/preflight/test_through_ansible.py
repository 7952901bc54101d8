"""Both modules as a user runs them, on an interpreter that has no pynvml."""

import json
import venv

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._preflight.bindings import packed_pynvml
from checkout import COLLECTIONS, run
from standins.gpu import render

PLAY = """
- hosts: localhost
  gather_facts: false
  tasks:
    - gpufleet.cluster.gpu_preflight:
        nvml_library: "{{ library }}"
        checks: [driver, ecc, host]
        skip: [name_resolution, sudo]
      register: faulty
      ignore_errors: true
      check_mode: true
    - gpufleet.cluster.gpu_preflight: {nvml_library: "{{ library }}", checks: Driver, expected_gpus: "", fail_on: Warn}
      register: healthy
    - gpufleet.cluster.gpu_preflight: {skip: [ec]}
      register: mistyped
      ignore_errors: true
    - gpufleet.cluster.accelerator_facts: {nvml_library: "{{ library }}"}
    - ansible.builtin.copy:
        dest: "{{ playbook_dir }}/results.json"
        content: "{{ dict(faulty=faulty, healthy=healthy, mistyped=mistyped, facts=ansible_facts) | to_json }}"
"""


@pytest.fixture(scope="module")
def played(tmp_path_factory, nvml_library):
    folder = tmp_path_factory.mktemp("play")
    render(folder / "node", "h100", gpus=2, faults=["ecc"])
    venv.create(folder / "bare", symlinks=True)
    (folder / "play.yml").write_text(PLAY)
    variables = {"library": str(nvml_library), "ansible_python_interpreter": str(folder / "bare/bin/python")}
    environment = {"NVML_STANDIN": str(folder / "node/nvml.conf"), "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS)}
    done = run("ansible-playbook", "-vvv", folder / "play.yml", "-e", json.dumps(variables), **environment)
    assert done.returncode == 0, done.stdout[-3000:]
    return {**json.loads((folder / "results.json").read_text()), "output": done.output}


def test_a_failed_task_still_describes_the_node(played):
    faulty = played["faulty"]
    assert (faulty["failed"], faulty["changed"], faulty["verdict"]) == (True, False, "fail")
    assert "[ecc] GPU 1 (0000:2a:00.0): 3 uncorrected ECC errors" in faulty["msg"]
    assert (len(faulty["gpus"]), faulty["profile"]["gpu_count"]) == (2, 2)


def test_blank_and_capitalised_options_work(played):
    assert [(check["name"], check["status"]) for check in played["healthy"]["checks"]] == [("driver", "pass")]


def test_a_mistyped_name_is_explained(played):
    assert "Did you mean ecc?" in played["mistyped"]["msg"]


def test_the_facts_reach_the_host(played):
    assert played["facts"]["accelerators"]["nvidia_driver"] == "580.82.07"


def test_pynvml_stays_out_of_the_output(played):
    assert packed_pynvml()[:60] not in played["output"]
    assert max(map(len, played["output"].splitlines())) < 10_000
