import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.acceptance import Trial, accept, judge
from hypothesis import given, settings
from hypothesis import strategies as st


def fabric(slow_links=(), broken=()):
    """A slow link shows only in a job across nodes."""

    def run(groups):
        assert len({node for group in groups for node in group}) == sum(map(len, groups)), (
            "jobs at once must not overlap"
        )
        bad = [set(group) & {*broken, *(slow_links if len(group) > 1 else ())} for group in groups]
        return [Trial(not found, "slow" if found else "fast") for found in bad]

    return run


def blamed(failures):
    return {node for node, failure in failures.items() if failure["cause"].startswith("This node")}


@pytest.mark.parametrize(("size", "slow"), [(size, slow) for size in range(3, 8) for slow in range(size)])
def test_one_slow_node_is_named_and_the_rest_pass(size, slow):
    summary, failures = accept([f"n{number}" for number in range(size)], fabric([f"n{slow}"]))
    assert (summary, set(failures), blamed(failures)) == ("fast", {f"n{slow}"}, {f"n{slow}"})


def test_of_two_nodes_only_one_that_fails_alone_can_be_named():
    assert blamed(accept(["a", "b"], fabric(["a"]))[1]) == set()
    assert blamed(accept(["a", "b"], fabric(broken=["a"]))[1]) == {"a"}


@settings(derandomize=True)
@given(st.lists(st.booleans(), min_size=2, max_size=12))
def test_no_slow_node_passes_and_no_healthy_one_is_blamed(is_slow):
    nodes = [f"n{number}" for number in range(len(is_slow))]
    slow = {node for node, flag in zip(nodes, is_slow, strict=True) if flag}
    failures = accept(nodes, fabric(slow))[1]
    assert blamed(failures) <= slow <= set(failures)


@pytest.mark.parametrize(
    ("output", "passed"),
    [("# Avg bus bandwidth    : 300 \n", True), ("# Avg bus bandwidth : 299.9\n", False), ("", False)],
)
def test_the_floor(output, passed):
    assert judge(Trial(True, ""), output, 300).passed is passed
