"""The file for node exporter. It is its own memory: a run changes its series, and writes the others back."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import FleetError
from .folder_lock import locked


class Metric(NamedTuple):
    name: str
    labels: tuple[str, ...]
    description: str


_NODE, _RUN = ("cluster", "node"), ("cluster", "workflow", "group")
CLUSTER = Metric(
    "gpufleet_cluster_info", ("cluster", "controller", "inventory", "cluster_group"), "How runs reach the cluster."
)
STATE = Metric("gpufleet_node_state", (*_NODE, "state"), "The state in which a run last saw the node.")
CLOSED = Metric("gpufleet_node_closed_timestamp_seconds", _NODE, "When a run first saw the node out of service.")
CHECK = Metric("gpufleet_node_check_failing", (*_NODE, "source", "check"), "The check failed when it last ran.")
IDLE = Metric("gpufleet_idle_gpu_seconds_total", ("cluster", "workflow"), "GPU time that emptying nodes has cost.")
ENDED = Metric("gpufleet_last_run_timestamp_seconds", _RUN, "When the workflow's last run ended.")
SUCCESS = Metric("gpufleet_last_run_success", _RUN, "Whether the workflow's last run succeeded.")
DURATION = Metric("gpufleet_last_run_duration_seconds", _RUN, "How long the workflow's last run took.")
BRAKED = Metric("gpufleet_last_run_braked", _RUN, "Whether a brake tripped in the workflow's last run.")
_METRICS = {one.name: one for one in (CLUSTER, STATE, CLOSED, CHECK, IDLE, ENDED, SUCCESS, DURATION, BRAKED)}
Series = dict[Metric, dict[tuple[str, ...], float]]


def checked_path(given: str) -> str:
    path = Path(os.path.abspath(os.path.expanduser(given)))
    try:
        import prometheus_client  # noqa: F401
    except ImportError:
        raise FleetError(
            "fleet_metrics_file needs prometheus-client on the control node.", "Run: pip install prometheus-client"
        ) from None
    if path.suffix != ".prom" or os.path.isdir(path):
        raise FleetError(
            f"fleet_metrics_file is {path}, which node exporter would not read.", "Name a file that ends in .prom."
        )
    path = Path(os.path.realpath(path))
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.R_OK | os.W_OK | os.X_OK)):
        raise FleetError(
            f"Metrics cannot go to {path.parent}: it is no folder that you can write to.",
            "Create it, or set fleet_metrics_file to a file in node exporter's textfile directory.",
        )
    return str(path)


@contextmanager
def editing(path: Path) -> Iterator[tuple[Series, bool]]:
    """The series, and whether the file was damaged."""
    with locked(path.parent):
        found = _read(path)
        series = found or {metric: {} for metric in _METRICS.values()}
        yield series, found is None
        _write(path, series)


def _read(path: Path) -> Series | None:
    from prometheus_client.parser import text_string_to_metric_families

    series: Series = {metric: {} for metric in _METRICS.values()}
    content = path.read_bytes() if path.exists() else b""
    try:
        for family in text_string_to_metric_families(content.decode()):
            for sample in family.samples:
                if metric := _METRICS.get(sample.name):
                    series[metric][tuple(sample.labels[label] for label in metric.labels)] = float(sample.value)
    except (ValueError, LookupError):
        return None
    return series


def _write(path: Path, series: Series) -> None:
    from prometheus_client import CollectorRegistry, write_to_textfile
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

    class Collector:
        def collect(self) -> Iterator[CounterMetricFamily | GaugeMetricFamily]:
            for metric, values in series.items():
                kind = CounterMetricFamily if metric.name.endswith("_total") else GaugeMetricFamily
                family = kind(metric.name, metric.description, labels=metric.labels)
                for labels, value in sorted(values.items()):
                    family.add_metric(labels, value)
                yield family

    registry = CollectorRegistry()
    registry.register(Collector())
    umask = os.umask(0o022)  # Node exporter runs as a user of its own.
    try:
        write_to_textfile(str(path), registry)
    finally:
        os.umask(umask)
