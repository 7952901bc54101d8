import math
import re

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed.limits import Limits
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed.search import Place, search
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed.trial import Trial
from standins.fabric import Fabric, with_slow_nodes


def searched(fabric):
    return search(fabric.places, fabric, Limits())


def named(outcome):
    return {name: found.status for name, found in outcome.findings.items() if found.status != "pass"}


@pytest.mark.parametrize("seed", range(30))
def test_among_512_noisy_nodes_the_slow_ones_are_named_and_no_other(seed):
    fabric = with_slow_nodes(seed)
    outcome = searched(fabric)
    assert set(named(outcome)) == outcome.culprits == set(fabric.nodes)
    assert fabric.rounds <= 12


@pytest.mark.parametrize(("size", "slow"), [(size, slow) for size in range(3, 10) for slow in range(size)])
def test_one_slow_node_among_a_few(size, slow):
    fabric = Fabric(size)
    fabric.nodes = {f"n{slow}": 0.6}
    outcome = searched(fabric)
    assert (named(outcome), outcome.culprits) == ({f"n{slow}": "fail"}, {f"n{slow}"})
    assert "240 GB/s, 60% of the typical 400" in outcome.findings[f"n{slow}"].message


@pytest.mark.parametrize(("share", "status"), [(0.95, None), (0.9, "warn"), (0.75, "warn"), (0.7, "fail")])
def test_the_default_limits(share, status):
    fabric = Fabric(8)
    fabric.nodes = {"n3": share}
    assert named(searched(fabric)).get("n3") == status


@pytest.mark.parametrize("size", [4, 16, 128, 1024])
@pytest.mark.parametrize("every", [2, 3])
def test_many_slow_nodes_neither_drag_the_median_nor_take_many_rounds(size, every):
    fabric = Fabric(size, seed=size)
    fabric.nodes = dict.fromkeys(fabric.random.sample(sorted(fabric.places), size // every), 0.5)
    assert searched(fabric).culprits == set(fabric.nodes)
    assert fabric.rounds <= math.log2(size) + 5


@pytest.mark.parametrize(("size", "per_unit", "unit"), [(32, 8, "switch"), (25, 8, "switch"), (72, 18, "domain")])
def test_a_slow_uplink_is_named_and_its_nodes_are_not_blamed(size, per_unit, unit):
    fabric = Fabric(size, per_unit, unit)
    fabric.uplinks = {"u3": 0.5}
    outcome = searched(fabric)
    failing = [name for name, status in named(outcome).items() if status == "fail"]
    assert ({fabric.places[name] for name in named(outcome)}, outcome.culprits) == ({Place(**{unit: "u3"})}, set())
    assert re.match(r"The link from it to .* is slow beyond .* u3", outcome.findings[failing[0]].message)


@pytest.mark.parametrize("unit", ["switch", "domain"])
@pytest.mark.parametrize("seed", range(40))
def test_uplinks_that_cannot_carry_every_job_at_once_fail_no_node(unit, seed):
    fabric = Fabric(72, seed=seed, noise=0.01, floor=360)
    units = [f"u{number}" for number in range(4) for _node in range(fabric.random.randint(1, 18))]
    fabric.places = {f"n{number}": Place(**{unit: name}) for number, name in enumerate(units)}
    fabric.uplinks_carry = 4
    assert set(named(searched(fabric)).values()) <= ({"skip"} if unit == "domain" else set())


def test_a_node_that_was_never_tried_beyond_its_domain_does_not_pass():
    for number in range(36):
        fabric = Fabric(37, per_unit=36, unit="domain")
        fabric.ports = {f"n{number}": 0.1}
        assert f"n{number}" in named(searched(fabric))


def test_two_nodes_with_no_floor_have_nothing_to_be_compared_with():
    assert (named(searched(Fabric(2))), named(searched(Fabric(2, floor=1)))) == ({"n0": "warn", "n1": "warn"}, {})


def test_in_an_nvlink_domain_only_a_job_beyond_it_shows_a_slow_port():
    fabric = Fabric(54, per_unit=18, unit="domain")
    fabric.ports = {"n20": 0.5}
    outcome = searched(fabric)
    assert (named(outcome), outcome.culprits) == ({"n20": "fail"}, {"n20"})
    assert "beyond NVLink domain u1" in outcome.findings["n20"].message


def test_a_slow_path_between_two_healthy_nodes_is_named():
    fabric = Fabric(4)
    fabric.paths = {("n1", "n3"): 0.3}
    outcome = searched(fabric)
    assert (set(named(outcome)), outcome.culprits) == ({"n1", "n3"}, set())
    assert "The link between n1 and n3 is slow" in outcome.findings["n3"].message


def test_a_slow_nodes_only_neighbour_is_not_blamed():
    fabric = Fabric(12, per_unit=2)
    fabric.nodes = {"n4": 0.5}
    outcome = searched(fabric)
    assert (set(named(outcome)), outcome.culprits) == ({"n4"}, {"n4"})


def test_nodes_that_are_alone_under_their_switches_are_all_tested():
    fabric = Fabric(7, per_unit=1)
    fabric.nodes = {"n6": 0.5}
    assert named(searched(fabric)) == {"n6": "fail"}


def test_a_node_on_which_the_job_crashes_is_named():
    fabric = Fabric(9)
    fabric.crashing = {"n0"}
    outcome = searched(fabric)
    assert (named(outcome), outcome.culprits) == ({"n0": "fail"}, {"n0"})
    assert "it crashed" in outcome.findings["n0"].message


def test_one_slow_job_convicts_nobody():
    fabric = Fabric(32)

    def run(groups):
        fabric.nodes = {} if fabric.rounds else {"n5": 0.3}
        return fabric(groups)

    assert named(search(fabric.places, run, Limits())) == {}


@pytest.mark.parametrize(("fault", "rounds"), [("nodes", 1), ("ports", 2)])
def test_a_suspect_that_a_user_takes_is_neither_passed_nor_blamed(fault, rounds):
    fabric = Fabric(32, per_unit=8, unit="domain")
    getattr(fabric, fault)["n5"], fabric.taken_after = 0.3, {"n5": rounds}
    outcome = searched(fabric)
    assert (named(outcome), outcome.culprits) == ({"n5": "skip"}, set())
    assert "a user's job" in outcome.findings["n5"].message


@pytest.mark.parametrize("trial", [Trial(False, "not found"), Trial(False, "not found", is_void=True)])
def test_a_command_that_fails_everywhere_blames_no_node(trial):
    rounds = []
    outcome = search(Fabric(16).places, lambda groups: rounds.append(groups) or [trial] * len(groups), Limits())
    assert (set(named(outcome).values()), "not found" in outcome.error) == ({"skip"}, True)
    assert len(rounds) <= 3


def test_kinds_run_side_by_side_and_are_neither_paired_nor_compared():
    fabric = Fabric(33)
    fabric.places = {name: Place("old" if index < 16 else "new") for index, name in enumerate(fabric.places)}
    fabric.places["n32"] = Place("odd")
    fabric.nodes = {f"n{number}": 0.5 for number in range(16)}
    assert (named(searched(fabric)), fabric.rounds) == ({"n32": "skip"}, 1)
