"""Real node exporter and Prometheus on the control node, with the alert rules that we ship."""

import json
import subprocess
import tempfile
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from .fleetlab.machine import CHECKOUT

_EXPORTER, _PROMETHEUS = "127.0.0.1:9101", "127.0.0.1:9091"
_CONFIG = {
    "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
    "rule_files": [str(CHECKOUT / "examples/alerts.yml")],
    "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [_EXPORTER]}]}],
}


def firing():
    with suppress(OSError), urllib.request.urlopen(f"http://{_PROMETHEUS}/api/v1/alerts") as reply:
        alerts = (alert for alert in json.load(reply)["data"]["alerts"] if alert["state"] == "firing")
        return {(alert["labels"]["alertname"], alert["labels"].get("node")) for alert in alerts}
    return set()


@contextmanager
def watching(scratch):
    """Yields the path of a file that they read."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    (folder / "prometheus.yml").write_text(json.dumps(_CONFIG))
    only_files = ["--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={folder}"]
    commands = [
        ["prometheus-node-exporter", f"--web.listen-address={_EXPORTER}", *only_files],
        ["prometheus", f"--web.listen-address={_PROMETHEUS}", "--config.file=prometheus.yml", "--storage.tsdb.path=db"],
    ]
    with (folder / "log").open("w") as log, ExitStack() as running:
        for command in commands:
            server = running.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log))
            running.callback(server.kill)
        yield folder / "gpufleet.prom"
