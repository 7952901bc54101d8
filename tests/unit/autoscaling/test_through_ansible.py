"""The playbook itself, against the cluster in memory, served on the loopback interface."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from checkout import CHECKOUT, run
from standins.loopback import serving


@pytest.fixture
def server(cluster):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            code, text = cluster.request(self.command, self.path, json.loads(sent or "null"))
            self.send_response(code)
            self.end_headers()
            self.wfile.write(text.encode())

        do_PATCH = do_POST = do_GET

        def log_message(self, *_):
            pass

    with serving(HTTPServer(("127.0.0.1", 0), Handler)) as listening:
        yield f"http://127.0.0.1:{listening.server_port}"


@pytest.fixture
def play(tmp_path, server):
    """From another folder, with no ansible.cfg. Returns the exit status, the output and what was published."""

    def play(*arguments, **variables):
        environment = {"ANSIBLE_SHOW_CUSTOM_STATS": "1", "K8S_AUTH_HOST": server, "K8S_AUTH_API_KEY": "t0ken"}
        given = (CHECKOUT / "playbooks/gpu_autoscaling.yml", "-e", json.dumps(variables), *arguments)
        done = run("ansible-playbook", *given, cwd=tmp_path, home=tmp_path, **environment)
        return done.returncode, done.output, json.loads(done.stdout.partition("\tRUN: ")[2].partition("\n")[0] or "{}")

    return play


def test_a_limited_check_with_a_surveys_answers_shows_the_plan(play, cluster, tmp_path):
    group = {"hosts": {"gpu01": None, "gpu02": None, "gpu03": None}, "vars": {"gpu_autoscaling_max_replicas": 3}}
    (tmp_path / "hosts.yml").write_text(json.dumps({"serving": group}))
    answers = {"workload": "triton", "target": "70", "max_replicas": "", "metric": "", "rule": "", "schedules": ""}
    status, output, stats = play(
        *("-i", "hosts.yml", "--limit", "gpu02,gpu03", "--check", "--diff", "-vvv"),
        **{f"gpu_autoscaling_{name}": value for name, value in answers.items()},
    )
    assert (status, cluster.writes, "t0ken" in output) == (0, [], False), output
    assert "+      as: gpufleet_gpu_utilization_avg_2m" in output
    assert "+maxReplicas: 3" in output
    assert output.count("\nAutoscaling of Deployment default/triton: the plan") == 1
    assert stats["gpufleet_autoscaling"]["capacity"]["nodes_needed"] == 1
    assert (stats["gpufleet_outcome"]["succeeded"], stats["gpufleet_outcome"]["check_mode"]) == (True, True)


def test_a_refusal_is_published_too(play):
    status, output, stats = play(gpu_autoscaling_workload="triton")
    assert (status, stats["gpufleet_autoscaling"]["succeeded"]) == (2, False), output
    assert stats["gpufleet_outcome"]["error"].startswith("Not set: gpu_autoscaling_target")


def test_a_limit_with_no_inventory_is_no_silent_success(play):
    status, output, _stats = play("--limit", "gpu01")
    assert (status != 0, "leaves no host" in output) == (True, True)
