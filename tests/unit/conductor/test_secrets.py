"""Secrets among a module's options stay out of what Ansible prints, of the result and of the journal."""

import json
import subprocess
import sys

import pytest
from checkout import COLLECTIONS, local_play, run

SECRET = "hush-hush"
WITH_THE_JOURNAL_ON_STDERR = """
import runpy, sys, syslog
syslog.syslog = lambda *entry: print(*entry, file=sys.stderr)
runpy.run_module("ansible_collections.gpufleet.cluster.plugins.modules." + sys.argv.pop(), run_name="__main__")
"""


def run_alone(module, options):
    return subprocess.run(
        [sys.executable, "-c", WITH_THE_JOURNAL_ON_STDERR, module],
        cwd=COLLECTIONS,
        input=json.dumps({"ANSIBLE_MODULE_ARGS": options}),
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("spark_instance_group", {"name": "dli", "env": {"HF_TOKEN": SECRET}}),
        ("spark_instance_group_info", {"url": f"https://Admin:{SECRET}@127.0.0.1"}),
    ],
)
def test_the_journal_gets_no_secret(module, options):
    done = run_alone(module, options)
    assert json.loads(done.stdout)["failed"]
    assert SECRET not in done.stderr


def test_the_journal_of_these_tests_gets_what_other_modules_log(tmp_path):
    assert f"ego_top={tmp_path}" in run_alone("conductor_cluster_info", {"ego_top": str(tmp_path)}).stderr


def test_a_message_that_a_report_would_keep_has_no_secret(real_site):
    options = {**real_site.connection, "password": SECRET, "ca_path": f"/no/{SECRET}.pem"}
    assert "/no/********.pem" in json.loads(run_alone("spark_instance_group_info", options).stdout)["msg"]


def test_the_options_that_ansible_echoes_have_no_secret(tmp_path):
    # In a file of its own, since Ansible quotes the lines of a task that fails.
    (tmp_path / "vars.json").write_text(json.dumps({"given": {"HF_TOKEN": SECRET, "SHOWN": "in-full"}}))
    task = {"gpufleet.cluster.spark_instance_group": {"name": "dli", "env": "{{ given }}"}}
    play = local_play(tmp_path, [task])
    done = run("ansible-playbook", play, "-vvv", f"-e@{tmp_path}/vars.json", ANSIBLE_INJECT_INVOCATION="1")
    assert "in-full" in done.stdout
    assert SECRET not in done.output
