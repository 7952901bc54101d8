"""The URLs as people type them, and what must not get out."""

import logging
import sys

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import in_a_play
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.context import Context
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._voice import delivery, messages, urls
from standins.listener import TOKEN, Listener
from standins.loopback import self_signed
from standins.simulated_cluster import job

A, B = "json://127.0.0.1/a?:to=x,y", "json://127.0.0.1/b"


@pytest.mark.parametrize(
    "typed",
    [[A, B, ""], f"{A},{B}", f"{A}, {B}", f"{A} {B}", f"{A}\r\n\r\n{B}\n", f"- {A}\n- {B}", f'["{A}", "{B}"]'],
)
def test_urls_are_parted_only_where_the_next_begins(typed):
    assert urls.read(Context({"fleet_notify": typed}, {}, {}), []) == [A, B]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ([B, f"nonesuch://{TOKEN}"], "does not take URL 2"),
        (f"{B}\n{TOKEN}", "does not take URL 2"),
        (f"slack://{TOKEN}", "does not take URL 1"),
        (f"jsons://127.0.0.1/{TOKEN}?verify=no", "URL 1 of fleet_notify turns the check"),
        ({TOKEN: 1}, "no list of URLs"),
        (f'["{TOKEN}', "no list of URLs"),
    ],
)
def test_a_bad_url_is_refused_before_any_change_and_not_shown(speaking, caplog, given, words):
    caplog.set_level(logging.DEBUG)
    cluster = speaking(notify=given)
    run = cluster.play("drain", nodes="n1")
    assert (words in run.error, cluster.changes) == (True, [])
    assert TOKEN not in f"{vars(run)} {caplog.text}"


@pytest.mark.parametrize(
    ("library", "variable"), [("apprise", {"notify": B}), ("prometheus_client", {"metrics_file": "a.prom"})]
)
def test_a_missing_library_matters_only_to_its_feature(speaking, monkeypatch, library, variable):
    monkeypatch.setitem(sys.modules, library, None)
    cluster = speaking()
    assert ("pip install" in cluster.play("drain", nodes="n1", **variable).error, cluster.changes) == (True, [])
    assert (cluster.play("drain", nodes="n1").error, cluster.calls) == ("", ["survey", "history", "history"])


def test_hosts_that_enter_a_role_leave_no_url_in_its_file(speaking, tmp_path):
    with in_a_play.entering() as entered:
        entered["n1"] = {"fleet_notify": [TOKEN], "fleet_reason": "fans"}
    text = (tmp_path / "gpufleet-entering.json").read_text()
    assert ("fans" in text, TOKEN in text) == (True, False)


def test_a_service_that_hangs_is_given_up(speaking, listener, monkeypatch):
    monkeypatch.setattr(delivery, "SECONDS", 1)
    listener.answers.clear()
    cluster = speaking(notify=f"{listener.url}?rto=3600")
    cluster.faults["n2"] = "ecc"
    run = cluster.play("sweep", sweep_drain=True)
    assert (run.error, list(cluster.closed), "not delivered" in run.notes[-1]) == ("", ["n2"], True)


def test_a_certificate_must_be_trusted(speaking, tmp_path, monkeypatch):
    tls, certificate = self_signed(tmp_path)
    with Listener(tls) as listener:
        cluster = speaking(notify=listener.url)
        cluster.play("drain", nodes="n1")
        assert listener.titles() == []
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        cluster.play("drain", nodes="n1")
        assert listener.titles() == ["Drain started: n1"]


@pytest.mark.parametrize(
    "markup",
    ["@channel", "@ada", "x@everyone", "<!here>", "<b>", "[a](b)", "*a*", "_a_", "`a`", "~a~", "{{ 7 }}", "\n# a"],
)
def test_cluster_text_stays_text(speaking, listener, markup):
    cluster = speaking(notify=listener.url)
    cluster.occupy("n1", {**job(7), "text": f"before {markup} after"})
    cluster.play("drain", nodes="n1")
    (message,) = listener.messages
    assert ("before" in message["message"], markup in message["message"]) == (True, False)


def test_ordinary_words_stay_as_they_are():
    words = "root@ctl: gpu[01-04] needs resume_nodes, or fleet_take_over=true."
    assert messages.plain(words) == words
