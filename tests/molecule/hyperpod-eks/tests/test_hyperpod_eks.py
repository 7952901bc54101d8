"""HyperPod on real Kubernetes, from the three workers that converge leaves."""


def test_the_new_node_was_proven_and_a_removal_waits_for_its_job(cluster):
    instances = cluster.instances()
    staying, idle, new = instances
    assert [cluster.is_open(name) for name in instances] == [True] * 3
    assert any(event["source"].get("host") == new for event in cluster.get("events", "-A") if "smoke" in str(event))
    job = cluster.occupy(new)

    play = cluster.start("remove_nodes", fleet_nodes=[instances[idle]["address"], instances[new]["logical_id"]])
    play.wait_for(f"{new}: pod default/{job}")
    assert (cluster.is_alive(instances[new]), cluster.is_alive(instances[idle])) == (True, False)
    cluster.release(cluster.host_of(instances[new]), job)
    assert play.finish().outcomes == {idle: "removed", new: "removed"}
    assert cluster.job_state(job) == "Complete"
    assert cluster.deleted() == [[instances[idle]["id"]], [instances[new]["id"]]]
    assert (set(cluster.nodes()), list(cluster.instances())) == ({"ctl", staying}, [staying])
    assert cluster.aws()["violations"] == []
