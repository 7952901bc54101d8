"""A stand-in GPU node: a libnvidia-ml.so.1 for the real pynvml to load, and the sysfs and kernel log to match."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from pathlib import Path

from .faults import FAULTS
from .machine import Machine
from .models import MODELS, build

__all__ = ["FAULTS", "MODELS", "Machine", "build_library", "describe", "render"]

SONAME = "libnvidia-ml.so.1"


def build_library(dest_dir: Path) -> Path:
    dest_dir.mkdir(parents=True, exist_ok=True)
    library = dest_dir / SONAME
    # Plain C99 with no hardening calls, so that it also loads under an older glibc.
    portable = ["-std=c99", "-U_FORTIFY_SOURCE", "-fno-stack-protector"]
    shared = ["-shared", "-fPIC", f"-Wl,-soname,{SONAME}"]
    subprocess.run(["gcc", "-Wall", *portable, *shared, "-o", library, Path(__file__).with_name("nvml.c")], check=True)
    return library


def describe(model: str = "h100", gpus: int | None = None, faults: Sequence[str] = (), seed: str = "") -> Machine:
    """A machine that a test can still alter before it calls write. seed makes its UUIDs its own."""
    for name, known in ((model, MODELS), *((fault, FAULTS) for fault in faults)):
        if name not in known:
            raise ValueError(f"The stand-in has no {name!r}. It has: {', '.join(known)}.")
    machine = build(MODELS[model], gpus, seed)
    for fault in faults:
        FAULTS[fault](machine)
    return machine


def render(root: Path, model: str = "h100", gpus: int | None = None, faults: Sequence[str] = ()) -> None:
    """Write a node's tree under root, or rewrite it in place. The library reads root/nvml.conf."""
    describe(model, gpus, faults, seed=str(root)).write(root)
