"""Credentials and a server that misbehaves, through the real client library."""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._kubernetes import api
from standins.loopback import serving

KUBECONFIG = """\
current-context: a
contexts: [{{name: a, context: {{cluster: c, user: u}}}}]
clusters: [{{name: c, cluster: {{server: "{url}"}}}}]
users:
  - name: u
    user:
      token: s3cret
"""


@pytest.fixture
def server(monkeypatch):
    """Answers with its `replies` in turn, and keeps the requests in `seen`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            httpd.seen.append((self.path, self.headers["Authorization"]))
            status, body = httpd.replies.pop(0)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

    monkeypatch.setattr(api.random, "uniform", lambda *_: 0)
    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as httpd:
        httpd.seen, httpd.url = [], f"http://127.0.0.1:{httpd.server_port}"
        yield httpd


def connect(tmp_path, text, **options):
    (tmp_path / "config").write_bytes(text.encode())
    return api.Api({"kubeconfig": str(tmp_path / "config"), **options})


def test_a_kubeconfig_saved_on_windows_works_and_a_token_overrides_it(server, tmp_path):
    server.replies = [(200, {})] * 2
    text = "\ufeff" + KUBECONFIG.format(url=server.url).replace("\n", "\r\n")
    connect(tmp_path, text).get("/x")
    connect(tmp_path, text, api_key="other\n").get("/x")
    assert server.seen == [("/x", "Bearer s3cret"), ("/x", "Bearer other")]


@pytest.mark.parametrize(
    ("text", "options"),
    [("token: [s3cret", {}), ("", {}), ("- s3cret", {}), (KUBECONFIG.format(url="x"), {"context": "b"})],
)
def test_a_bad_kubeconfig_is_named_and_not_quoted(tmp_path, text, options):
    with pytest.raises(FleetError, match="cannot be used") as raised:
        connect(tmp_path, text, **options)
    assert "s3cret" not in str(raised.value)


def test_a_kubeconfig_given_as_content_is_not_echoed():
    with pytest.raises(
        FleetError, match=r"^The kubeconfig is given as content\. Save it in a file, and give that path\.$"
    ):
        api.Api({"kubeconfig": str({"users": [{"token": "s3cret"}]})})


def test_a_listing_is_paged_and_outlasts_a_restart(server):
    pages = [{"items": [1], "metadata": {"continue": "more"}}, {"items": [2], "metadata": {}}]
    server.replies = [(200, pages[0]), (503, "starting"), (429, "slow down"), (200, pages[1])]
    assert api.Api({"host": server.url, "api_key": "k"}).items("/nodes") == [1, 2]
    assert server.seen[-1][0] == "/nodes?limit=500&continue=more"


@pytest.mark.parametrize(
    ("replies", "message"),
    [
        ([(401, {})], "does not accept our credentials"),
        ([(403, {"message": "no"}), (200, "ok"), (403, {"message": "no"})], "refused GET /x: no"),
        ([(200, "<html>")], "not Kubernetes'"),
    ],
)
def test_a_ready_servers_refusal_is_final_and_explained(server, replies, message):
    server.replies = list(replies)
    with pytest.raises(FleetError, match=message):
        api.Api({"host": server.url, "api_key": "k"}).get("/x")
    assert len(server.seen) == len(replies)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "kubernetes", None)
    with pytest.raises(FleetError, match="pip install kubernetes"):
        api.Api({})
