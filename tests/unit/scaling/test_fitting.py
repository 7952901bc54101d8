"""Which machines a queue needs."""

import random

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.demand import COPIES, PARTS, Shape, Work
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._scaling.fitting import Fitter, Place

NODE = {"cpu": 64, "memory": 512, "gpu": 8}
TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}


def places(prefix, count, labels=None, taints=(), **resources):
    shape = Shape({**NODE, **resources}, labels or {}, list(taints))
    return [Place.empty(f"{prefix}{number}", shape) for number in range(count)]


def busy(count):
    return [Place(one.name, one.shape, {**NODE, "gpu": 0}, is_empty=False) for one in places("busy", count)]


def fit(queue, usable=(), offered=None, room=20):
    offered = places("s", 20) if offered is None else offered
    return Fitter(usable, [], offered, len(usable) + room).fit(queue, room)


def bought(*arguments, **options):
    return [place.name for place in fit(*arguments, **options).bought]


@pytest.mark.parametrize(
    ("work", "nodes"),
    [
        (Work("a", {"gpu": 1}, count=17), 3),
        (Work("a", {"gpu": 5}, count=3), 3),
        (Work("a", {"gpu": 1, "cpu": 32}, count=8), 4),
        (Work("a", {"gpu": 1, "memory": 200}, count=8), 4),
        (Work("a", {"gpu": 1}, count=3, exclusive=True), 3),
        (Work("a", {"gpu": 1}, count=3, apart=COPIES), 3),
        (Work("a", {"gpu": 1}, parts=12), 2),
        (Work("a", {"gpu": 4}, count=2, parts=3, apart=PARTS), 3),
    ],
)
def test_work_takes_whole_nodes_by_its_scarcest_resource(work, nodes):
    assert len(bought([work])) == nodes
    assert len(bought([work], places("n", 1))) == nodes - 1


def test_a_selector_picks_its_machine():
    terms = [{"matchExpressions": [{"key": "model", "operator": "In", "values": ["h100"]}]}]
    offered = [*places("a", 1, {"model": "a100"}), *places("h", 1, {"model": "h100"})]
    assert bought([Work("a", {"gpu": 1}, terms=terms)], places("n", 1), offered) == ["h0"]


@pytest.mark.parametrize(("tolerations", "names"), [([], ["s0"]), ([{"key": "team", "operator": "Exists"}], [])])
def test_a_tainted_node_serves_only_work_that_tolerates_it(tolerations, names):
    assert bought([Work("a", {"gpu": 1}, tolerations=tolerations)], places("n", 1, taints=[TAINT])) == names


@pytest.mark.parametrize("work", [Work("a", {"gpu": 9}), Work("a", {"fpga": 1}), Work("a", {"gpu": 8}, parts=5)])
def test_what_never_fits_buys_and_keeps_nothing(work):
    idle = places("n", 1)
    found = fit([work], idle, room=3)
    assert (found.never, found.bought, idle[0].wanted_by) == ([work], [], "")


def test_a_large_job_keeps_the_nodes_that_it_has_gathered():
    idle = places("n", 2)
    found = fit([Work("large", {"gpu": 8}, parts=5)], [*busy(2), *idle], room=1)
    assert (found.unserved, found.bought, [place.wanted_by for place in idle]) == (1, [], ["large"] * 2)


def test_of_machines_that_nothing_is_known_of_one_is_tried():
    unknown = [Place.empty(name, Shape()) for name in ("s0", "s1")]
    assert bought([Work("a", {"gpu": 8}, count=5), Work("b", {"gpu": 1})], offered=unknown) == ["s0"]


@pytest.mark.parametrize("seed", range(50))
def test_any_queue_is_accounted_for_and_buys_nothing_twice(seed):
    pick = random.Random(seed).choice
    queue = [
        Work(f"j{n}", {"gpu": pick([1, 2, 4, 8, 9]), "cpu": pick([1, 40])}, pick([1, 3]), pick([1, 1, 3]), PARTS)
        for n in range(pick([1, 4, 8]))
    ]
    there, room = pick([0, 1, 3]), pick([0, 2, 20])
    usable = places("n", there)
    found = fit(queue, usable, room=room)
    counted = found.served + found.needing + found.unserved + sum(work.count for work in found.never)
    assert counted == sum(work.count for work in queue)
    assert len(found.bought) <= room
    assert all(place.free != NODE for place in found.bought)
    assert all(amount >= 0 for place in (*usable, *found.bought) for amount in place.free.values())
    if not found.unserved:
        assert bought(queue, places("n", there + len(found.bought)), room=room - len(found.bought)) == []
