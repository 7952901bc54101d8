"""A join token lasts while a join may need it, whichever run made it."""

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import tokens
from standins.api_server import NODES

NOT_READY = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}


def make(api, run, *names):
    return tokens.create(api, names, False, run)["token"]


def valid(api):
    found = (secret["stringData"] for path, secret in api.objects.items() if "/secrets/" in path)
    return {f"{data['token-id']}.{data['token-secret']}" for data in found}


def test_a_second_add_leaves_the_token_that_the_first_is_joining_with(api):
    assert {make(api, "a", "n2"), make(api, "b", "n2")} == valid(api)


def test_an_add_that_gives_up_revokes_only_its_own_token(api):
    first, _second = make(api, "a", "n2"), make(api, "b", "n2")
    assert tokens.revoke(api, ["n2"], False, "b")["changed"]
    assert valid(api) == {first}


def test_another_runs_token_goes_once_all_its_nodes_have_joined(api):
    others = make(api, "a", "n2", "n3")
    api.add_node("n2")
    assert not tokens.revoke(api, ["n2"], False, "b")["changed"]
    assert valid(api) == {others}
    api.add_node("n3")
    tokens.revoke(api, ["n2"], False, "b")
    assert not valid(api)


def test_a_silent_member_may_need_a_token_to_join_again(api):
    api.patch(f"{NODES}/n1", NOT_READY)
    others = make(api, "a", "n1")
    tokens.revoke(api, ["n1"], False, "b")
    assert valid(api) == {others}


@pytest.mark.parametrize("run", ["a", None])
def test_a_task_that_names_no_run_revokes_every_token_for_its_nodes(api, run):
    unrelated, _related = make(api, run, "n4"), make(api, run, "n2", "n3")
    assert {unrelated, make(api, None, "n2")} == valid(api)


def test_check_mode_revokes_nothing(api):
    own = make(api, "a", "n2")
    assert tokens.revoke(api, ["n2"], True, "a")["changed"]
    assert valid(api) == {own}
