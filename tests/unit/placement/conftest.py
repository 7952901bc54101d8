"""One real Placement service, emptied before each test."""

import os
import sqlite3
import uuid
from contextlib import closing

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._placement import candidates, providers
from ansible_collections.gpufleet.cluster.plugins.module_utils._placement.api import Api
from placement_service import call, placement_service


class WatchedApi(Api):
    def __init__(self, cloud):
        super().__init__({"cloud": cloud})
        self.calls = []
        self.before = lambda method, target: None

    def _send(self, method, target, body):
        self.before(method, target)
        reply = super()._send(method, target, body)
        self.calls.append((method, target, reply.status))
        return reply


class Placement:
    """Our modules' logic, and an admin who uses the plain API."""

    def __init__(self, cloud, database):
        self.cloud, self._database = cloud, database
        self.api = WatchedApi(cloud)

    def snapshot(self):
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        with closing(sqlite3.connect(self._database)) as live:
            live.backup(copy)
        return copy

    def restore(self, copy):
        with closing(sqlite3.connect(self._database)) as live:
            copy.backup(live)

    def run(self, nodes, state="present", timeout=0, check_mode=False):
        self.api.calls.clear()
        return providers.run(self.api, {"nodes": nodes, "state": state, "timeout": timeout}, check_mode)

    def publish(self, *devices, node="gpu01", reserved=False, **options):
        return self.run({node: {"devices": list(devices), "reserved": reserved}}, **options)

    def ask(self, request, capabilities=None):
        self.api.calls.clear()
        return candidates.run(self.api, {"request": request, "capabilities": capabilities})

    @property
    def writes(self):
        return [found for found in self.api.calls if found[0] != "GET"]

    def call(self, *arguments):
        return call(self.cloud, *arguments)

    def providers(self, query=""):
        return {found["name"]: found for found in self.call("GET", f"/resource_providers{query}")["resource_providers"]}

    def path(self, name):
        return f"/resource_providers/{self.providers()[name]['uuid']}"

    def get(self, name, part):
        return self.call("GET", f"{self.path(name)}/{part}")[part]

    def amounts(self, name):
        return {key: (found["total"], found["reserved"]) for key, found in self.get(name, "inventories").items()}

    def edit(self, name, part, change):
        path = f"{self.path(name)}/{part}"
        found = self.call("GET", path)
        self.call("PUT", path, {**found, part: change(found[part])})

    def set_inventory(self, name, resource_class="PGPU", **values):
        if resource_class.startswith("CUSTOM_"):
            self.call("PUT", f"/resource_classes/{resource_class}")
        self.edit(name, "inventories", lambda old: {**old, resource_class: {**old.get(resource_class, {}), **values}})

    def add_trait(self, name, trait):
        if trait.startswith("CUSTOM_"):
            self.call("PUT", f"/traits/{trait}")
        self.edit(name, "traits", lambda old: [*old, trait])

    def create(self, name, parent=None, **totals):
        body = {"name": name, "parent_provider_uuid": parent and self.providers()[parent]["uuid"]}
        self.call("POST", "/resource_providers", body)
        for resource_class, total in totals.items():
            self.set_inventory(name, resource_class, total=total)

    def allocate(self, name, **resources):
        consumer = str(uuid.uuid4())
        owner = {"project_id": "lab", "user_id": "ada", "consumer_generation": None, "consumer_type": "INSTANCE"}
        held = {self.providers()[name]["uuid"]: {"resources": resources}}
        self.call("PUT", f"/allocations/{consumer}", {"allocations": held, **owner})
        return consumer

    def release(self, consumer):
        self.call("DELETE", f"/allocations/{consumer}")

    def everything(self):
        def contents(found):
            path = f"/resource_providers/{found['uuid']}"
            traits, inventories = (self.call("GET", f"{path}/{part}")[part] for part in ("traits", "inventories"))
            return found["parent_provider_uuid"], sorted(traits), inventories

        return {name: contents(found) for name, found in self.providers().items()}


@pytest.fixture(autouse=True)
def no_real_cloud(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("placement")
    with placement_service(folder) as cloud:
        database = folder / "placement.db"
        yield cloud, database, Placement(cloud, database).snapshot()


@pytest.fixture
def placement(service):
    cloud, database, empty = service
    found = Placement(cloud, database)
    found.restore(empty)
    return found
