"""Other writers, lost answers and killed runs."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._placement import providers, writer
from ansible_collections.gpufleet.cluster.plugins.module_utils._placement.api import Api, Reply

H100 = {"model": "h100", "count": 4, "capabilities": ["fp8"]}
GPUS = "gpufleet:gpu01:gpu:h100"


def once_before(placement, method, ending, act):
    pending = [act]
    placement.api.before = lambda *call: call[0] == method and call[1].endswith(ending) and pending and pending.pop()()


@pytest.mark.parametrize(("method", "part"), [("GET", "inventories"), ("PUT", "traits"), ("PUT", "inventories")])
def test_a_conflict_is_read_again_and_the_other_write_survives(placement, method, part):
    def admin():
        placement.add_trait(GPUS, "CUSTOM_RACK_7")
        placement.set_inventory(GPUS, reserved=1)

    placement.publish(H100)
    once_before(placement, method, f"/{part}", admin)
    placement.publish({**H100, "count": 8, "capabilities": ["bf16"]})
    assert [status for *_, status in placement.writes].count(409) == 1
    assert placement.amounts(GPUS) == {"PGPU": (8, 1)}
    assert {"CUSTOM_RACK_7", "CUSTOM_GPUFLEET_CAN_BF16"} < set(placement.get(GPUS, "traits"))


def test_an_allocation_just_before_the_reservation_is_waited_for(placement):
    placement.publish(H100)
    once_before(placement, "PUT", "/inventories", lambda: placement.allocate(GPUS, PGPU=1))
    assert list(placement.run(["gpu01"], "absent")["busy"]) == ["gpu01"]
    assert placement.amounts(GPUS) == {"PGPU": (4, 4)}


def test_endless_conflicts_end_in_a_failure(placement, monkeypatch):
    monkeypatch.setattr(writer, "_ATTEMPTS", 2)
    placement.publish(H100)
    placement.api.before = lambda method, _: method == "PUT" and placement.set_inventory(GPUS)
    assert "changed under us" in placement.run(["gpu01"], "reserved")["failures"]["gpu01"]["cause"]


def test_another_conflict_is_not_tried_again(placement):
    placement.publish(H100)
    once_before(placement, "DELETE", "", lambda: placement.create("late", GPUS))
    assert "child" in placement.run(["gpu01"], "absent")["failures"]["gpu01"]["cause"]
    assert [status for *_, status in placement.writes].count(409) == 1


@pytest.mark.parametrize("state", ["present", "absent"])
def test_three_runs_at_once_agree(placement, state):
    options = {"nodes": {"gpu01": {"devices": [H100], "reserved": True}}, "state": state, "timeout": 0}
    if state == "absent":
        placement.publish(H100)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: providers.run(Api({"cloud": placement.cloud}), options, False), range(3)))
    assert [result["failures"] for result in results] == [{}] * 3
    assert not placement.run(options["nodes"], state)["changed"]


def test_a_write_whose_answer_is_lost_is_safe_to_repeat(placement, monkeypatch):
    send, seen = placement.api._send, set()

    def lose_first_answers(method, target, body):
        reply, request = send(method, target, body), repr((method, target, body))
        repeated = request in seen
        seen.add(request)
        return reply if method == "GET" or repeated else Reply(504, "")

    monkeypatch.setattr(placement.api, "_send", lose_first_answers)
    monkeypatch.setattr("random.uniform", lambda *_: 0)
    assert placement.publish(H100)["failures"] == {}
    assert placement.amounts(GPUS) == {"PGPU": (4, 0)}
    assert (placement.run(["gpu01"], "absent")["failures"], placement.providers()) == ({}, {})


@pytest.mark.parametrize("case", ["join closed", "grow and open", "replace", "remove"])
def test_a_run_killed_before_any_write_finishes_when_run_again(placement, case):
    change = {
        "join closed": lambda: placement.publish(H100, reserved=True),
        "grow and open": lambda: placement.publish({**H100, "count": 8, "capabilities": []}),
        "replace": lambda: placement.publish({"kind": "npu", "model": "h100"}, reserved=None),
        "remove": lambda: placement.run(["gpu01"], "absent"),
    }[case]
    if case != "join closed":
        placement.publish(H100)
        placement.set_inventory(GPUS, reserved=1)
    if case == "grow and open":
        placement.run(["gpu01"], "reserved")

    # What a kill leaves behind is the database as it was before one of the writes.
    left_behind = []

    def keep(method, target):
        if method != "GET" and not target.startswith("/traits/"):  # Defining a name changes no provider.
            left_behind.append(placement.snapshot())

    placement.api.before = keep
    change()
    placement.api.before = lambda *_: None
    finished = placement.everything()
    assert len(left_behind) >= 3
    for snapshot in left_behind[1:]:
        placement.restore(snapshot)
        if case == "join closed":
            assert placement.ask("count=1")["nodes"] == []
        assert change()["failures"] == {}
        assert placement.everything() == finished
