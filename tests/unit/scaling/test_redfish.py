"""The example's hooks, at a BMC that does not simply obey."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from checkout import CHECKOUT, local_play, run
from standins.loopback import serving


class _System(BaseHTTPRequestHandler):
    def do_GET(self):
        bmc = self.server
        bmc.reads += 1
        actions = {"#ComputerSystem.Reset": {"target": "/reset"}}
        self._answer(bmc.status, {"UUID": "u-1", "PowerState": bmc.power, "Actions": actions})

    def do_POST(self):
        bmc, asked = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))["ResetType"]
        if self.path != "/reset":
            return self._answer(404, {})
        bmc.resets.append(asked)
        status, bmc.power = bmc.on_shutdown if asked == "GracefulShutdown" else (200, asked.removeprefix("Force"))
        return self._answer(status, {})

    def _answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body if status == 200 else {"error": {}}).encode())

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def bmc():
    with serving(HTTPServer(("127.0.0.1", 0), _System)) as server:
        server.status, server.power, server.reads, server.resets = 200, "On", 0, []
        yield server


def power(state, bmc, folder, *more_tasks):
    variables = {
        "redfish_url": f"http://127.0.0.1:{bmc.server_port}/system",
        "redfish_username": "ops",
        "redfish_password": "secret",
        "redfish_shutdown_seconds": 2,
        "fleet_hook_system_uuid": "U-1",
    }
    tasks = [{"include_tasks": str(CHECKOUT / f"examples/redfish/power_{state}.yml")}, *more_tasks]
    return run(
        "ansible-playbook", local_play(folder, tasks, vars=variables), "-e", "target=gpu", cwd=folder, no_proxy="*"
    )


@pytest.mark.parametrize(
    ("on_shutdown", "resets"),
    [((200, "PoweringOff"), ["GracefulShutdown", "ForceOff"]), ((409, "Off"), ["GracefulShutdown"])],
    ids=["the shutdown hangs", "it has gone off meanwhile"],
)
def test_it_returns_only_once_the_machine_is_off(bmc, tmp_path, on_shutdown, resets):
    bmc.on_shutdown = on_shutdown
    done = power("off", bmc, tmp_path)
    assert (done.returncode, bmc.power, bmc.resets) == (0, "Off", resets), done.stdout


def test_a_wrong_password_is_tried_once(bmc, tmp_path):
    bmc.status = 401
    done = power("off", bmc, tmp_path)
    assert (done.returncode, bmc.reads, bmc.resets, "401" in done.stdout) == (2, 1, [], True)


@pytest.mark.parametrize("before", ["On", "Off"])
def test_power_on_says_whether_it_found_the_machine_off(bmc, tmp_path, before):
    bmc.power = before
    done = power("on", bmc, tmp_path, {"assert": {"that": f"fleet_hook_was_off | bool == {before == 'Off'}"}})
    assert (done.returncode, bmc.power) == (0, "On"), done.stdout
