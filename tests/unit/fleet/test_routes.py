"""A step that a playbook has no play for, or has too early, would strand its node."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import steps
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.begin import begin
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.record import record
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.run import Run
from standins.simulated_cluster import plays

MEMBERS = [
    Member("open"),
    Member("partial"),
    Member("failed", open=False, intent="failed"),
    Member("drained", open=False, intent="drained"),
    Member("busy", open=False, intent="drained", reason="gpufleet/1 drained: me", busy=True, working=True),
]


@pytest.mark.parametrize("one_wave", [False, True])
@pytest.mark.parametrize(
    ("workflow", "playbook"),
    [
        *((name, f"{name}_nodes.yml") for name in ("add", "remove", "drain", "resume")),
        ("publish", "publish_capabilities.yml"),
    ],
)
def test_every_route_follows_its_playbook(workflow, playbook, one_wave, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(steps, "is_supplied", lambda *_: True)
    names = [member.name for member in MEMBERS] + ["outside"] * (workflow in ("add", "remove"))
    given = {"fleet_platform": "kubernetes", "fleet_max_unavailable": 9, "fleet_nodes": names}
    run = Run(workflow, "", "me", False, "open", inventory=names)
    context = Context(given, {name: {} for name in (*names, "localhost")}, {})
    begin(run, context)
    survey = {"members": {member.name: vars(member) for member in MEMBERS}, "cluster": {}, "facts": {}, "obstacles": []}
    extra = {"incomplete": ["partial", "failed"], "remnants": ["outside"], "one_wave": one_wave}
    record(run, "survey", "localhost", {**survey, **extra}, context)
    routes = [[step for step in node.steps if step != "compare"] for node in run.nodes.values() if node.steps]
    assert len(routes) >= 3, run.error
    for route in routes:
        remaining = (step for _kind, step in plays(playbook))
        assert [step for step in route if step not in remaining] == []
