"""examples/hyperpod-start-closed.sh, with an scontrol that keeps one node in files."""

import subprocess

import pytest
from checkout import CHECKOUT

SCRIPT = CHECKOUT / "examples/hyperpod-start-closed.sh"
# `outages` lists the calls that find no controller. `job_at` is the call before which the scheduler looks.
SCONTROL = r"""
echo >> calls; call=$(wc -l < calls)
if [ "$call" = "$(cat job_at)" ] && [ ! -s reserved ] && ! grep -q DRAIN state; then sed -i s/IDLE/ALLOCATED/ state; fi
if grep -Eqx "$call|all" outages; then echo "Unable to contact slurm controller" >&2; exit 1; fi
case "$*" in
"show node n1") echo "NodeName=n1"; echo "   State=$(cat state) ThreadsPerCore=1"; echo "   Reason=$(cat reason)";;
*"show reservation") cat reserved;;
"create reservation"*) [ ! -s reserved ] && echo "$3 Nodes=n1" > reserved;;
"delete $(cut -d' ' -f1 reserved)") : > reserved;;
"update NodeName=n1 State=DRAIN Reason="*)
    if grep -Eq '(ALLOCATED|MIXED).*POWER' state; then echo job > ended; fi
    echo "$(cat state)+DRAIN" > state; echo "${4#Reason=}" > reason;;
*) exit 1;;
esac
"""


@pytest.fixture
def run(tmp_path):
    def script(**given):
        for name, body in {"scontrol": SCONTROL, "hostname": "echo n1", "sleep": ""}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        files = dict.fromkeys(("reason", "reserved", "ended", "outages", "job_at", "calls"), "")
        for name, text in {**files, "state": "IDLE+CLOUD+POWERED_DOWN", **given}.items():
            (tmp_path / name).write_text(str(text))
        # The script puts HyperPod's own Slurm first, and a test must not find one there.
        text = SCRIPT.read_text().replace("/opt/slurm/bin", str(tmp_path))
        done = subprocess.run(["sh", "-s", "127.0.0.1"], input=text, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return {"said": done.stderr, **{name: (tmp_path / name).read_text().strip() for name in (*files, "state")}}

    return script


@pytest.mark.parametrize("outage", range(1, 7))
def test_the_node_is_closed_though_the_controller_reloads(run, outage):
    after = run(outages=f"{outage}\n{outage + 1}\n")
    assert (after["reason"], after["reserved"]) == ("gpufleet/1 joining: lifecycle script", "")


@pytest.mark.parametrize("job_at", range(1, 7))
def test_no_job_is_ended_whenever_it_comes_and_no_other_can_follow(run, job_at):
    after = run(job_at=job_at)
    assert after["ended"] == ""
    assert "gpufleet_proving_" in after["reserved"] if "ALLOCATED" in after["state"] else "DRAIN" in after["state"]


@pytest.mark.parametrize("outages", ["", "1"])
def test_a_recovery_is_left_alone(run, outages):
    after = run(state="DOWN+CLOUD", reason="Action:Replace", outages=outages)
    assert (after["state"], after["reason"], after["reserved"]) == ("DOWN+CLOUD", "Action:Replace", "")


def test_a_controller_that_stays_away_does_not_roll_the_add_back(run):
    assert "n1 may take jobs" in run(outages="all")["said"]
