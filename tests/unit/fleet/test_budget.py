import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.budget import Budget
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.member import Member
from hypothesis import given, settings
from hypothesis import strategies as st


def workers(count, **first):
    return [Member(f"n{number}", groups=["p"], **(first if number == 0 else {})) for number in range(count)]


def allows(limit, members, closing):
    try:
        Budget(limit).check(members, closing)
    except FleetError:
        return False
    return True


@pytest.mark.parametrize(("limit", "size", "allowed"), [("25%", 5, 2), (" 7 % ", 100, 7), ("2", 9, 2), (0, 9, 0)])
def test_allowed(limit, size, allowed):
    assert Budget(limit).allowed(size) == allowed


@pytest.mark.parametrize("limit", [0.25, "-1", "101%", "half", True])
def test_an_unclear_limit_is_refused(limit):
    with pytest.raises(FleetError, match="whole number"):
        Budget(limit)


def test_nodes_that_are_out_already_use_it_up():
    with pytest.raises(FleetError, match=r"2 of 4 in p \(n0 already out\).*fleet_max_unavailable=2"):
        Budget("25%").check(workers(4, responding=False), ["n1"])


@pytest.mark.parametrize("first", [{"open": False, "never_opened": True}, {"dormant": True}])
def test_nodes_that_never_served_do_not_count(first):
    assert allows(1, workers(4, **first), ["n1"])


def test_a_node_that_is_out_already_can_always_be_taken():
    assert allows(0, workers(4, open=False), ["n0"])


@settings(derandomize=True)
@given(st.lists(st.tuples(st.sets(st.sampled_from("pqr")), st.booleans())), st.sampled_from([0, 1, 3, "25%", "60%"]))
def test_fit_takes_all_that_check_allows_and_no_more(shapes, limit):
    members = [Member(f"n{n}", groups=sorted(groups), open=is_open) for n, (groups, is_open) in enumerate(shapes)]
    idle = [member for member in members if member.idle]
    taken = [member.name for member in Budget(limit).fit(members, idle)]
    assert allows(limit, members, taken)
    assert not any(allows(limit, members, [*taken, member.name]) for member in idle if member.name not in taken)
