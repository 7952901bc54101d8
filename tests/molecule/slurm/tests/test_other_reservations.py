"""Slurm 22.05 treats the jobs of other reservations differently from later releases."""

import pytest
from lab.fleetlab.machine import wait_until

pytestmark = pytest.mark.extended


@pytest.fixture
def window(cluster):
    """Makes a reservation on the closed gpu03, and queues a job of alice's in it."""

    def create(settings):
        cluster.sh("ctl", f"scontrol create Reservation=window Nodes=gpu03 StartTime=now Duration=60 {settings}")
        return cluster.submit("true", "--reservation=window", "--nodelist=gpu03")

    cluster.mark_joining("gpu03")
    yield create
    cluster.sh("ctl", "scancel --reservation=window")
    wait_until(lambda: cluster.ctl.run("scontrol delete ReservationName=window").succeeded, "the job to end")


def test_a_maintenance_window_must_let_root_in(cluster, window):
    job = window("Users=alice Flags=MAINT")
    refusal = cluster.module("slurm_smoke_test", "--check", nodes=["gpu03"], command="true")
    assert "Access denied to requested reservation" in refusal["msg"]
    cluster.sh("ctl", "scontrol update ReservationName=window Users+=root")
    result = cluster.module("slurm_smoke_test", nodes=["gpu03"], command="sleep 2")
    assert result["details"] == {"gpu03": "smoke job passed"}
    assert cluster.job_state(job) == "PENDING"


def test_a_job_of_another_reservation_is_not_left_on_hold(cluster, window):
    job = window("Users=alice Flags=OVERLAP")
    assert cluster.module("slurm_smoke_test", nodes=["gpu03"], command="sleep 3")["failures"] == {}
    cluster.sh("ctl", "scontrol update NodeName=gpu03 State=RESUME")
    cluster.wait_for_job(job, "COMPLETED")
