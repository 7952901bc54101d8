import datetime
import http.server
import ipaddress
import select
import socket
import ssl
import threading

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

LEASED = "2: eno1    inet 10.0.0.5/24 metric 100 scope global dynamic eno1\\       valid_lft 80sec\n"
DOCKER = "3: docker0    inet 172.17.0.1/16 scope global docker0\\       valid_lft forever\n"
STORAGE = "4: ib0    inet 10.9.0.5/16 scope global ib0\\       valid_lft forever\n"
AUTOCONFIGURED = "4: ib0    inet6 fd00::5/64 scope global dynamic \\       valid_lft 80sec\n"


@pytest.fixture(autouse=True)
def machine(bench, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    return bench.build("a10g")


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.fixture
def serve():
    servers = []

    def start(status, certificate=None):
        class Registry(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_error(status if self.path == "/v2/" else 500)

        server = http.server.HTTPServer(("127.0.0.1", 0), Registry)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return f"127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=registry"), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    signed = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path = tmp_path / "registry.pem"
    path.write_bytes(signed.public_bytes(pem) + private)
    return str(path)


@pytest.mark.parametrize(
    ("addresses", "default_route", "status"),
    [
        (LEASED + DOCKER, "", "warn"),
        (LEASED + STORAGE, "eno1", "warn"),
        (AUTOCONFIGURED + STORAGE, "ib0", "pass"),
        (DOCKER, "", "fail"),
    ],
)
def test_static_address(bench, machine, addresses, default_route, status):
    bench.programs.answer("ip", addresses)
    machine.files["proc/net/route"] = f"Iface\tDestination\n{default_route}\t00000000\t0100000A\n"
    assert bench.check("static_address")[0] == status


@pytest.mark.parametrize(
    ("name", "status"), [("gpu01", "pass"), ("stranger", "warn"), ("localhost.localdomain", "fail")]
)
def test_own_name(bench, machine, name, status):
    machine.files["proc/sys/kernel/hostname"] = name
    assert bench.check("name_resolution")[0] == status


def test_reach_names_each_endpoint_that_fails(bench, closed_port):
    with socket.create_server(("127.0.0.1", 0)) as controller:
        good = f"ctl:{controller.getsockname()[1]}"
        assert bench.check("reach", reach=[good])[0] == "pass"
        status, message = bench.check("reach", reach=f"{good}\r\nctl:{closed_port}, ghost:22")
    assert status == "fail"
    assert message.startswith(f"ctl:{closed_port} is not reached: Connection refused; ghost does not resolve")


def test_a_silent_resolver_has_a_deadline(bench):
    bench.change_host(resolve=lambda *args, **kwargs: select.select([], [], []))
    assert bench.check("reach", reach=["ctl:6817"], timeout=0.5) == ("fail", "ctl:6817 gave no answer in 0.5 s.")


@pytest.mark.parametrize(("answer", "status"), [(200, "pass"), (401, "pass"), (404, "fail"), (503, "fail")])
def test_registry(bench, serve, answer, status):
    assert bench.check("registry", registry=f"http://{serve(answer)}/team/")[0] == status


def test_a_registry_that_is_down(bench, closed_port):
    status, message = bench.check("registry", registry=f"127.0.0.1:{closed_port}")
    assert (status, "refused" in message) == ("fail", True)


def test_a_registrys_certificate_is_verified_by_default(bench, serve, certificate):
    address = serve(401, certificate)
    status, message = bench.check("registry", registry=address)
    assert (status, "is not trusted" in message) == ("fail", True)
    assert bench.check("registry", registry=address, ca_path=certificate)[0] == "pass"
    assert bench.check("registry", registry=address, validate_certs=False)[0] == "pass"


def test_a_registry_whose_name_lookup_hangs(bench, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: select.select([], [], []))
    found = bench.check("registry", registry="127.0.0.1:5000", timeout=0.5)
    assert found == ("fail", "https://127.0.0.1:5000 gave no answer in 1 s.")


def test_a_registry_whose_name_cannot_be_looked_up(bench, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    status, message = bench.check("registry", registry="registry..example")
    assert (status, "is not reached" in message) == ("fail", True)
