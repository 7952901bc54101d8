"""srun is killed, with all that it started, once slurmctld has ended without saving its job."""

import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils import _commands
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._slurm import forgetting, submission
from lab.fleetlab.machine import wait_until

# Like the real one, it has a child that would end the job if srun alone died.
SRUN = """#!/bin/sh
cd "$(dirname "$0")"
echo "$@" > submitted
sh -c 'trap "touch spoke" TERM HUP; echo $$ > shepherd; until [ -e finish ]; do sleep 0.05; done; touch spoke'
"""


class Controller:
    def __init__(self, folder, host):
        self.folder, self.host, self.environment = folder, host, {}
        self.daemon = subprocess.Popen([shutil.copy(shutil.which("sleep"), folder / "slurmctld"), "60"])

    def config(self):
        return {"StateSaveLocation": str(self.folder)}

    def controllers(self):
        return {self.host: self.daemon.poll() is None, "backup": True}

    def partitions(self):
        return {}

    def program(self, name):
        return str(self.folder / name)


@pytest.fixture(params=[socket.gethostname(), "elsewhere"], ids=["here", "elsewhere"])
def slurm(request, tmp_path, monkeypatch):
    (tmp_path / "srun").write_text(SRUN)
    (tmp_path / "srun").chmod(0o755)
    controller = Controller(tmp_path, request.param)
    # A lab on this machine has a slurmctld too.
    ours = str(controller.daemon.pid)
    monkeypatch.setattr(forgetting, "process_ids", lambda name: [ours] * (ours in _commands.process_ids(name)))
    yield controller
    (tmp_path / "finish").touch()
    controller.daemon.kill()
    controller.daemon.wait()


def crash_during_a_job(slurm, saved):
    submitter = submission.Submitter(slurm, "root")
    submitter.srun = [slurm.program("srun")]
    node = SimpleNamespace(name="n1", cpus=1, gpus={})
    with ThreadPoolExecutor() as pool:
        job = pool.submit(submitter.run, [node], submission.Job("true", 60), "smoke", "gpu", "ours")
        wait_until((slurm.folder / "shepherd").exists, "the job")
        if saved:
            (slurm.folder / "job_state").write_text(saved((slurm.folder / "submitted").read_text()))
        wait([job], timeout=0.5)
        slurm.daemon.kill()
        wait([job], timeout=2)
        (slurm.folder / "finish").touch()
        return job.result()


@pytest.mark.parametrize("saved", [lambda _line: "", lambda line: line.replace("GPUFLEET_JOB=", "GPUFLEET_JOB=0")])
def test_srun_says_nothing_about_a_job_that_was_not_saved(slurm, saved):
    assert crash_during_a_job(slurm, saved).lost == ["n1"]
    shepherd = (slurm.folder / "shepherd").read_text().strip()
    wait_until(lambda: not _commands.is_alive(shepherd, "sh"), "its child to end")
    assert not (slurm.folder / "spoke").exists()


def test_a_job_that_was_saved_runs_on(slurm):
    assert crash_during_a_job(slurm, lambda line: line).passed


def test_an_old_job_runs_on_although_the_state_cannot_be_read(slurm, monkeypatch):
    monkeypatch.setattr(forgetting, "_SAVED_AFTER_SECONDS", 0)
    assert crash_during_a_job(slurm, None).passed


def test_an_old_job_is_still_watched_while_slurmctld_hangs_without_saving(slurm, monkeypatch):
    monkeypatch.setattr(forgetting, "_SAVED_AFTER_SECONDS", 0)
    (slurm.folder / "job_state").write_text("earlier jobs")
    assert crash_during_a_job(slurm, None).lost == ["n1"]


def test_a_watched_program_keeps_its_output_and_its_deadline():
    done = _commands.run(["sh", "-c", "seq 50000; sleep 0.2; echo end"], abandon_if=lambda: False)
    assert done.stdout.split() == [*map(str, range(1, 50001)), "end"]
    with pytest.raises(FleetError, match="gave no answer"):
        _commands.run(["sleep", "60"], timeout=0.1, abandon_if=lambda: False)
