"""The modules, with their action plugins."""

import json
import os
import subprocess

from checkout import CHECKOUT, local_play, program, saving


def test_the_modules_in_one_play(placement, tmp_path):
    gpus = {"devices": [{"model": "h100", "count": 2, "capabilities": ["inference"]}]}
    placement.run({"gpu01": gpus, "gpu02": gpus, "gpu03": gpus})
    ending, lasting = (placement.allocate(f"gpufleet:gpu0{number}:gpu:h100", PGPU=1) for number in (1, 2))
    calls = {
        "found": ("candidate_info", {"request": "inference"}),
        "mistyped": ("providers", {"nodes": "gpu01", "state": "gone"}),
        "late": ("providers", {"nodes": ["gpu02"], "state": "absent", "timeout": 0}),
        "removed": ("providers", {"nodes": "gpu[01,03]", "state": "absent", "timeout": "2m"}),
    }
    tasks = [
        {f"gpufleet.cluster.placement_{module}": {"cloud": placement.cloud, **options}, "register": name}
        for name, (module, options) in calls.items()
    ]
    play = local_play(tmp_path, [*tasks, saving(calls, tmp_path / "results")], ignore_errors=True)
    output = ""
    with subprocess.Popen(
        [program("ansible-playbook"), play, "-vvv", "--diff"],
        cwd=CHECKOUT,
        env={**os.environ, "LC_ALL": "C.UTF-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as playing:
        for line in playing.stdout:
            if "Waiting up to" in line and "Waiting up to" not in output:
                placement.release(ending)
            output += line
    results = json.loads((tmp_path / "results").read_text())
    assert results["found"]["nodes"] == ["gpu01", "gpu02", "gpu03"]
    assert "must be one of" in results["mistyped"]["msg"]
    late, removed = results["late"], results["removed"]
    assert (late["failed"], late["changed"], list(late["failures"])) == (True, True, ["gpu02"])
    assert lasting in late["msg"]
    assert (removed["failed"], removed["changed_nodes"], removed["busy"]) == (False, ["gpu01", "gpu03"], {})
    assert (len(removed["diff"]["before"]), removed["diff"]["after"]) == (4, {})
    assert set(placement.providers()) == {"gpufleet:gpu02", "gpufleet:gpu02:gpu:h100"}
    assert f"gpu01: Placement's consumer {ending}" in output
    assert "hush" not in output
