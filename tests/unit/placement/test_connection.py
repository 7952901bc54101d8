import json
import socket
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._placement import api
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._placement import with_secrets
from standins.loopback import self_signed, serving


def listing(**options):
    return api.Api(options).get("/resource_providers")["resource_providers"]


@contextmanager
def keystone(cloud, context=None):
    """A stand-in that gives a token for the password `hush`, with Placement as the internal endpoint of one region."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            identity = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["auth"]["identity"]
            endpoint = {"interface": "internal", "region_id": "north", "url": cloud["auth"]["endpoint"]}
            token = {"expires_at": "2999-01-01T00:00:00Z", "catalog": [{"type": "placement", "endpoints": [endpoint]}]}
            self.send_response(201 if identity["password"]["user"]["password"] == "hush" else 401)
            self.send_header("X-Subject-Token", cloud["auth"]["token"])
            self.end_headers()
            self.wfile.write(json.dumps({"token": token}).encode())

    server = HTTPServer(("127.0.0.1", 0), Handler)
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    url = f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}/v3"
    auth = {"auth_url": url, "user_id": "ada", "password": "hush", "project_id": "lab"}
    with serving(server):
        yield {"auth_type": "v3password", "auth": auth, "region_name": "north", "interface": "internal"}


@pytest.fixture(autouse=True)
def clouds_yaml(tmp_path, monkeypatch, no_real_cloud):
    path = tmp_path / "clouds.yaml"
    path.write_text("clouds: {}")
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(path))
    return path


def test_every_way_to_name_a_cloud(placement, clouds_yaml, monkeypatch):
    with keystone(placement.cloud) as cloud:
        assert listing(**cloud) == []
        for name, value in {**cloud, **cloud["auth"]}.items():
            if name != "auth":
                monkeypatch.setenv(f"OS_{name.upper()}", value)
        assert listing(cloud="") == []
        monkeypatch.setenv("OS_PASSWORD", "of another cloud")
        assert listing(cloud=cloud) == []
        clouds_yaml.write_text(json.dumps({"clouds": {"research": cloud}}))
        assert listing(cloud="research") == []


def test_wrong_settings_are_named(placement):
    with keystone(placement.cloud) as cloud:
        for options, said in (
            ({"cloud": "reserch"}, "reserch was not found"),
            ({"cloud": cloud, "region_name": "south"}, "south region not found"),
            ({**cloud, "auth": {**cloud["auth"], "password": "wrong"}}, "401"),
            ({**placement.cloud, "auth": {**placement.cloud["auth"], "token": "guest"}}, "role admin or service"),
            ({}, "auth_url"),
        ):
            with pytest.raises(FleetError, match=said):
                listing(**options)


def test_certificates_are_verified(placement, tmp_path):
    context, certificate = self_signed(tmp_path)
    with keystone(placement.cloud, context) as cloud:
        with pytest.raises(FleetError, match="CERTIFICATE_VERIFY_FAILED"):
            listing(cloud=cloud)
        assert listing(cloud=cloud, ca_cert=str(certificate)) == []
        assert listing(cloud=cloud, validate_certs=False) == []


def test_a_broken_clouds_yaml_is_not_quoted(clouds_yaml, caplog):
    clouds_yaml.write_text("clouds: {research: {auth: {password: *hush}}}")
    with pytest.raises(FleetError, match="valid YAML") as raised:
        listing(cloud="research")
    assert "hush" not in str(raised.value) + caplog.text


def test_a_placement_that_is_too_old_or_down(placement, monkeypatch):
    monkeypatch.setattr(api, "MICROVERSION", "1.999")
    with pytest.raises(FleetError, match="lacks microversion"):
        listing(cloud=placement.cloud)
    monkeypatch.setattr("random.uniform", lambda *_: 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        auth = {"token": "t", "endpoint": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        with pytest.raises(FleetError, match="does not answer") as raised:
            listing(auth_type="admin_token", auth=auth)
    assert not raised.value.result.get("lasting")


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "openstack.config", None)
    with pytest.raises(FleetError, match="pip install openstacksdk"):
        listing(cloud="research")


def test_secrets_are_told_from_names():
    auth = {"project_name": "gpu", "password": 1234, "application_credential_secret": "s", "access_token": "t"}
    for options in ({"auth": auth}, {"cloud": {"auth_type": "password", "auth": auth}}, {"cloud": json.dumps(auth)}):
        assert with_secrets(options)["secrets"] == ["1234", "s", "t"]
    assert with_secrets({"cloud": "gpu"}) == {"cloud": "gpu", "secrets": []}
    with pytest.raises(FleetError, match="malformed") as raised:
        with_secrets({"cloud": '{"auth": {"password": "hush"'})
    assert "hush" not in str(raised.value)
