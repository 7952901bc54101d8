"""A stand-in for libcuda.so.1, with the calls that the built-in smoke job makes."""

import subprocess
from pathlib import Path

FAULT = "wrong_results"


def build_library(folder):
    library = folder / "libcuda.so.1"
    source = Path(__file__).with_name("libcuda.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", library, source], check=True)
    return library


def render(root, broken):
    """A broken GPU computes wrong results while NVML sees nothing, so only a smoke job can find it."""
    if broken:
        (root / FAULT).touch()
    else:
        (root / FAULT).unlink(missing_ok=True)
