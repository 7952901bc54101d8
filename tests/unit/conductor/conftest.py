"""The stand-ins on loopback, with a clock that only sleeping moves, and egosh called in-process."""

import importlib
import time
from types import SimpleNamespace
from unittest import mock

import pytest
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.gpufleet.cluster.plugins.module_utils._conductor import daemon, egosh
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet import memory
from standins import conductor
from standins.conductor import egosh as standin
from standins.conductor.server import Server

PLUGINS = "ansible_collections.gpufleet.cluster.plugins"
MEMBERS, CANDIDATES = ("gpu01", "gpu02"), ("gpu03", "gpu04")
NEW = {
    "deploy_home": "/opt/sig/dli",
    "shared_fs": "/gpfs/dlfs1",
    "resource_groups": {"driver": "ComputeHosts", "cpu": "ComputeHosts", "gpu": "GPUHosts"},
}


class Site:
    new = NEW

    def __init__(self, folder, server, tops):
        self.folder, self.server, self.tops = folder, server, tops
        self.connection = {
            "url": server.url,
            "username": conductor.USERNAME,
            "password": conductor.PASSWORD,
            "ca_path": str(server.state_path.with_name("cert.pem")),
        }

    def editing(self):
        return conductor.Shared(self.server.state_path)

    @property
    def state(self):
        with self.editing() as state:
            return state

    def set(self, **values):
        with self.editing() as state:
            state.update(values)

    def instance(self, name="dli"):
        return next(instance for instance in self.state["instances"] if instance["name"] == name)

    def change_instance(self, name="dli", **values):
        with self.editing() as state:
            next(instance for instance in state["instances"] if instance["name"] == name).update(values)

    def change_host(self, name, **values):
        with self.editing() as state:
            state["hosts"][name].update(values)

    def writes(self):
        """The requests and commands that changed something since the last call."""
        reads = (
            "GET",
            *(f"egosh {words}" for words in ("client", "user", "rg", "alloc", "resource list", "consumer view")),
        )
        found = [line for line in self.state["log"] if not line.startswith(reads)]
        self.set(log=[])
        return found

    def params(self, module, **options):
        spec = importlib.import_module(f"{PLUGINS}.modules.{module}").ARGUMENT_SPEC
        files = {"marker_file": str(self.folder / "markers.json"), "lock_file": str(self.folder / "lock")}
        given = {**{key: value for key, value in files.items() if key in spec}, **options}
        result = ArgumentSpecValidator(spec).validate({key: v for key, v in given.items() if v is not None})
        assert not result.error_messages
        return result.validated_parameters

    def group(self, check=False, **options):
        """The module, on a host with no egosh unless ego_top says otherwise."""
        given = {**self.connection, "name": "dli", "ego_top": str(self.folder / "none"), **options}
        manage = importlib.import_module(f"{PLUGINS}.module_utils._conductor.manage").manage
        return manage(self.params("spark_instance_group", **given), check)

    def create(self, **options):
        return self.group(**{**NEW, **options})

    def require(self, module, options):
        """As FleetAction's, on the management host."""
        if module == "fleet_notes":
            with mock.patch.object(memory, "FOLDER", self.folder):
                return memory.in_a_file(self.params(module, **options))
        params = self.params(module, **{**options, "ego_top": self.tops["ctl"]})
        code = importlib.import_module(f"{PLUGINS}.modules.{module}")
        entry = {"conductor_cluster_info": "look", "conductor_consumers": "change"}.get(module)
        return getattr(code, entry)(params) if entry else code.hosts.operate(params)


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("conductor")
    conductor.make_certificate(folder, "127.0.0.1")
    kinds = {"ascd": {}, "ego": {"is_ascd": False}, "plain": {"tls": False}}
    started = {kind: Server(folder, "127.0.0.1", **options).start() for kind, options in kinds.items()}
    tops = {name: str(folder / name) for name in ("ctl", *MEMBERS, *CANDIDATES)}
    for name, top in tops.items():
        for path, (text, mode) in conductor.install_files(top, folder / "state.json", name).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
            (folder / path).chmod(mode)
    yield SimpleNamespace(**started, tops=tops)
    for server in started.values():
        server.shutdown()
        server.server_close()


@pytest.fixture
def real_site(servers, tmp_path, monkeypatch):
    """With real time, and egosh as a program."""
    for name in ("URL", "USERNAME", "PASSWORD", "CA_PATH"):
        monkeypatch.delenv(f"CONDUCTOR_{name}", raising=False)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(daemon, "_set_start_at_boot", lambda starts: None)
    conductor.new_state(servers.ascd.state_path, servers.ascd.url, MEMBERS, CANDIDATES)
    site = Site(tmp_path, servers.ascd, servers.tops)
    yield site
    assert site.state["violations"] == []
    assert not [line for line in site.state["log"] if conductor.PASSWORD in line]


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=1000.0, on_sleep=lambda: None)

    def sleep(seconds):
        clock.now += seconds
        clock.on_sleep()

    fake = SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep, strftime=time.strftime)
    for name in ("module_utils._conductor.lifecycle", "module_utils._polling", "module_utils._lock"):
        monkeypatch.setattr(f"{PLUGINS}.{name}.time", fake)
    monkeypatch.setattr(f"{PLUGINS}.plugin_utils._engine.clock.now", fake.monotonic)
    for name in ("plugin_utils._platforms.conductor", "plugin_utils._engine.lead", "plugin_utils._waiting"):
        monkeypatch.setattr(f"{PLUGINS}.{name}.time", fake)
    return clock


_ENVIRONMENTS = {}


@pytest.fixture
def site(real_site, clock, monkeypatch):
    def execute(self, arguments, typed):
        real_site.before_egosh(" ".join(arguments))
        return standin.run(self.environment["EGO_STANDIN"], self.environment["EGO_MACHINE"], arguments, lambda: typed)

    def sourced(profile, source=egosh._sourced):
        if profile not in _ENVIRONMENTS:
            _ENVIRONMENTS[profile] = source(profile)
        return dict(_ENVIRONMENTS[profile])

    real_site.before_egosh = lambda command: None
    monkeypatch.setattr(egosh.Egosh, "_execute", execute)
    monkeypatch.setattr(egosh, "_sourced", sourced)
    return real_site
