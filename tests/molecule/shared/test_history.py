"""A repeat offender on any scheduler, as the history, Prometheus and a listener tell of it."""

import pytest
from lab import monitoring
from lab.fleetlab.machine import wait_until
from standins.listener import TOKEN, Listener

ALERT = ("GpufleetNodeUnhealthy", "gpu03")


@pytest.mark.extended
def test_a_node_that_fails_three_times_stays_out_and_each_event_is_told_once(cluster):
    repair = {"fleet_repair": "tasks", "fleet_repair_tasks": str(cluster.write_yaml([{"ping": {}}]))}
    with Listener() as listener, monitoring.watching(cluster.scratch) as metrics:
        secrets = cluster.write_yaml({"fleet_notify": [listener.url], "fleet_metrics_file": str(metrics)})

        def play(playbook, succeeds=True, **variables):
            done = cluster.play(playbook, "-vvv", f"-e@{secrets}", succeeds=succeeds, fleet_nodes="gpu03", **variables)
            written = [path.read_text() for path in (metrics, *done.folder.glob("reports/*"))]
            assert TOKEN not in "".join([done.output, *written])
            return done

        for number in (1, 2, 3):
            cluster.set_gpu_faults("gpu03", "ecc")
            assert play("health_sweep", False, fleet_sweep_drain=True).outcomes == {"gpu03": "drained"}
            assert listener.titles() == ["Node failed: gpu03"]
            if number == 1:
                wait_until(lambda: ALERT in monitoring.firing(), "the alert")
                assert play("health_sweep", False, fleet_sweep_drain=True).outcomes == {"gpu03": "still unhealthy"}
                assert listener.titles() == []
            cluster.set_gpu_faults("gpu03")
            repaired = play("repair_nodes", number < 3, **repair)
            assert listener.titles() == ["Node returned: gpu03" if number < 3 else "Node failed: gpu03"]
        print(repaired.output[-4000:], listener.last)
        (evidence,) = repaired.folder.glob("reports/*gpu03-evidence.txt")
        assert (repaired.outcomes, evidence.read_text().count(" fault  ")) == ({"gpu03": "repeat offender"}, 3)
        assert play("resume_nodes", False).outcomes == {"gpu03": "repeat offender"}
        assert not cluster.is_open("gpu03")
        history = cluster.play("history")
        assert next(iter(history.outcomes.items())) == ("gpu03", "repeat offender")

        listener.titles()
        assert play("resume_nodes", fleet_clear_faults=True).outcomes == {"gpu03": "resumed"}
        assert (listener.titles(), cluster.is_open("gpu03")) == (["Node returned: gpu03"], True)
        wait_until(lambda: ALERT not in monitoring.firing(), "the alert to end")
