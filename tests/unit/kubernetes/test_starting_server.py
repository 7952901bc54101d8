"""An API server that has just started forbids everything, until it has read the RBAC rules."""

import time
from types import SimpleNamespace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import api
from standins.api_server import NODES, Server


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(api, "time", SimpleNamespace(time=time.time, sleep=lambda _seconds: None))
    server = Server()
    server.add_node("n1")
    return server


@pytest.mark.parametrize("requests", [1, 2, 3, 6])
def test_its_refusal_is_not_believed(server, requests):
    server.starts_for = requests
    assert server.get(f"{NODES}/n1")["metadata"]["name"] == "n1"
    server.starts_for = requests
    assert len(server.items_if_shown(NODES) or ()) == 1


@pytest.mark.parametrize(("requests", "lasting"), [(0, True), (100, False)])
def test_only_a_ready_server_ends_a_wait(server, requests, lasting):
    server.forbidden, server.starts_for = {"nodes"}, requests
    with pytest.raises(FleetError, match="forbidden") as caught:
        server.items(NODES)
    assert caught.value.result["lasting"] == lasting


def test_a_kind_that_we_may_not_list_costs_two_more_requests(server):
    server.forbidden = {"nodes"}
    assert (server.items_if_shown(NODES), len(server.requests)) == (None, 3)


def test_a_server_that_stays_unready_hides_no_kind_from_us(server):
    server.starts_for = 100
    with pytest.raises(FleetError, match="is not ready") as caught:
        server.items_if_shown(NODES)
    assert not caught.value.result["lasting"]


def test_a_site_that_hides_readyz_has_its_refusal_believed_at_once(server):
    server.forbidden = {"nodes", "readyz"}
    assert (server.items_if_shown(NODES), len(server.requests)) == (None, 4)
