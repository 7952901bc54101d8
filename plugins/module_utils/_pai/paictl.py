"""Runs OpenPAI's paictl.py: answers its prompt, gives it a deadline, and distrusts its exit status."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path
from typing import Any, Mapping, Sequence

from .. import _files
from .._commands import search_path
from .._edits import ENCODING
from .._errors import FleetError
from .._transcript import Transcript

LAYOUT, SERVICES = "layout.yaml", "services-configuration.yaml"
ARGUMENT_SPEC: dict[str, Any] = {
    "config_dir": {"type": "path", "default": "~/pai-deploy/cluster-cfg"},
    "executable": {"type": "path", "default": "~/pai-deploy/pai/paictl.py"},
    "kubeconfig": {"type": "path"},
}
# The cluster's configuration: each file's content by its name.
Config = Mapping[str, str]

# It holds the SSH password, and a push needs it from v1.7.0 on.
_LOGIN = "config.yaml"
_ONLY_IN_MODE_ALL = {"k8s-role-definition.yaml", "kubernetes-configuration.yaml"}
_PULL_SECONDS = 120
_PROMPT = "Please input the cluster-id which you wanna operate: "


def digest(config: Config) -> str:
    return _files.digest(repr(sorted(config.items())).encode())


def differing(one: Config, other: Config) -> list[str]:
    """Of the files that we change. A paictl on Python 3 changes line ends."""
    return [name for name in (LAYOUT, SERVICES) if one[name].splitlines() != other[name].splitlines()]


def same(one: Config, other: Config) -> bool:
    return not differing(one, other)


def find_executable(path: str) -> str:
    if not (os.path.isfile(path) and os.access(path, os.X_OK)):
        raise FleetError(
            f"There is no program {path}.",
            "Set fleet_openpai_paictl to paictl.py in a checkout of the cluster's OpenPAI release.",
        )
    return os.path.abspath(path)


class Paictl:
    def __init__(self, params: Mapping[str, Any], transcript: Transcript, cluster_id: str = "") -> None:
        self._executable = find_executable(params["executable"])
        self._local = Path(params["config_dir"])
        # paictl changes to its own folder first.
        kubeconfig = params["kubeconfig"] or os.environ.get("KUBECONFIG") or "~/.kube/config"
        self._kubeconfig = os.path.abspath(os.path.expanduser(kubeconfig))
        self._transcript = transcript
        self._seconds: int = params.get("timeout", _PULL_SECONDS)
        transcript.learn_secrets(_read(path) for path in self._local.glob("*.y*ml") if path.is_file())
        self.cluster_id = cluster_id
        if not cluster_id:
            self.cluster_id = self._read_id()

    def _read_id(self) -> str:
        said = "\n".join(self._run(["config", "get-id"], _PULL_SECONDS))
        if found := re.search(r"Cluster-id is: (.+)", said):
            return found.group(1).strip()
        raise FleetError(f"The cluster of {self._kubeconfig} has no OpenPAI configuration.", "Check fleet_kubeconfig.")

    def pull(self) -> dict[str, str]:
        with tempfile.TemporaryDirectory(prefix="gpufleet-") as folder:
            self._run(["config", "pull", "-o", folder], _PULL_SECONDS)
            config = {path.name: _read(path) for path in Path(folder).iterdir()}
        if missing := [name for name in (LAYOUT, SERVICES) if name not in config]:
            raise FleetError(
                f"The configuration in the cluster has no {missing[0]}. `paictl node remove` can cause that.",
                f"Check the files in {self._local}, and push them with `paictl.py config push -m service`.",
            )
        self._transcript.learn_secrets(config.values())
        return config

    def push(self, config: Config) -> None:
        """A push replaces every file in the cluster, so it takes the whole configuration."""
        with tempfile.TemporaryDirectory(prefix="gpufleet-") as folder:
            login = {_LOGIN: _read(self._local / _LOGIN)} if (self._local / _LOGIN).is_file() else {}
            for name, content in {**login, **config}.items():
                Path(folder, name).write_bytes(content.encode(ENCODING))
            mode = "all" if _ONLY_IN_MODE_ALL.issubset(config) else "service"
            self._run(["config", "push", "-p", folder, "-m", mode], self._seconds)
        if not same(self.pull(), config):
            raise FleetError("After `paictl config push`, the cluster does not hold what was pushed.")

    def service(self, verb: str, names: Sequence[str], seconds: int | None = None) -> None:
        if not names:
            raise ValueError("Without a name, paictl would act on every service.")
        lines = self._run(["service", verb, "-n", *names], min(seconds or self._seconds, self._seconds))
        if skipped := [line for line in lines if "service will be skipped" in line]:
            raise FleetError(
                f"`paictl service {verb}` skipped a service: {self._quote(skipped)}.",
                "Use a whole checkout of the cluster's OpenPAI release.",
            )

    def _run(self, arguments: list[str], seconds: int) -> list[str]:
        # -c reaches only paictl's own client. Its scripts call kubectl.
        environment = {**os.environ, "KUBECONFIG": self._kubeconfig, "PATH": search_path(), "PYTHONUNBUFFERED": "1"}
        ran = self._transcript.run(
            [self._executable, *arguments, "-c", self._kubeconfig],
            seconds,
            os.path.dirname(self._executable),
            environment,
            _PROMPT,
            f"{self.cluster_id}\n",
        )
        if ran.status == 0:
            return ran.lines
        how = f"did not end in {seconds} s" if ran.status is None else "failed"
        raise FleetError(
            f"`paictl {' '.join(arguments[:2])}` {how}: {self._quote(ran.lines)}.",
            "Run it by hand on the dev box to see why.",
        )

    def _quote(self, lines: Sequence[str]) -> str:
        messages = (re.sub(r".*?\[[A-Z]+\] - \S+ : ", "", line).strip("- ") for line in lines)
        return self._transcript.quote(messages)


def _read(path: Path) -> str:
    return path.read_bytes().decode(ENCODING)
