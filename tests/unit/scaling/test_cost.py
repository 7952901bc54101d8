"""The module runs of a pass that has nothing to do."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import ending
from standins.full_group import PLATFORMS, FullGroup


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize(("nodes", "jobs"), [(3, 0), (1000, 20000)])
def test_it_takes_at_most_three_and_writes_no_report(platform, nodes, jobs, tmp_path):
    group = FullGroup(platform, nodes, jobs)
    run = group.scale(report_dir=str(tmp_path / "reports"))
    assert ending.end(run, False, {}) == ([], {})
    assert run.facts["Supply"].startswith(f"{nodes:,} nodes")
    assert (f"{jobs:,} must wait" in run.facts["Demand"]) == bool(jobs)
    assert len(group.modules) <= 3, group.modules
    assert list((tmp_path / "reports").iterdir()) == []
