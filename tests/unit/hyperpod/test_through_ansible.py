"""The modules, with their action plugins."""

import json

from checkout import local_play, run, saving

GONE = "i-0123456789abcdef0"


def test_the_modules_in_one_play(serve, tmp_path):
    server = serve(4, continuous=True, delay=0)
    first, second, stuck, _ = server.ids()
    server.cluster.refusing[stuck] = "used"
    connection = {"cluster_name": "ml-cluster", "aws_region": "us-west-2", "endpoint_url": server.url}
    keys = {"aws_access_key_id": "GIVEN", "aws_secret_key": "hush-secret", "session_token": "hush-token"}
    calls = {
        "deleted": ("delete_nodes", {"node_ids": f"\ufeff{first.upper()},\r\n {stuck} {GONE}", "timeout": "1m"}),
        "late": ("replace_nodes", {"node_ids": [second], "timeout": 0}),
        "added": ("add_nodes", {"group": "gpu", "count": "4", "wait": "no"}),
        "listed": ("node_info", {"group": "gpu"}),
    }
    tasks = [
        {f"gpufleet.cluster.hyperpod_{module}": {**connection, **keys, **options}, "register": name}
        for name, (module, options) in calls.items()
    ]
    play = local_play(tmp_path, [*tasks, saving(calls, tmp_path / "results")], ignore_errors=True)
    done = run("ansible-playbook", play, "-vvv")
    results = json.loads((tmp_path / "results").read_text())
    assert results["deleted"]["msg"].startswith(f"Deleted: {first}. {stuck}: It was not deleted")
    assert (results["deleted"]["failed"], results["deleted"]["changed"]) == (True, True)
    assert f"{first}: requested" in done.stdout
    assert results["late"]["msg"].startswith(f"After 0 s: {second}: requested")
    assert (results["added"]["previous_count"], results["added"]["count"]) == (3, 4)
    assert stuck in [node["instance_id"] for node in results["listed"]["nodes"]]
    assert {entry["key"] for entry in server.log} == {"GIVEN"}
    assert "hush" not in done.output
