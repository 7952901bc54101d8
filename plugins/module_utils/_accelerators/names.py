"""Matches a cluster's short names for GPUs, such as `a100_80gb`, with the driver's names."""

from __future__ import annotations

import re

_BRANDS = ("nvidia", "tesla", "geforce", "quadro")


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", name.lower())


def is_model(gpu_type: str, model: str) -> bool:
    """By whole words, so that `a10` is not an A100."""
    words = _words(model)
    joined = {"".join(words[start:end]) for start in range(len(words)) for end in range(start + 1, len(words) + 1)}
    return set(_words(gpu_type)) <= joined


def slug(model: str) -> str:
    """`h100_80gb_hbm3` for NVIDIA H100 80GB HBM3. It fits in a Kubernetes label."""
    return "_".join(word for word in _words(model) if word not in _BRANDS)[:63].rstrip("_")


def short_name(model: str) -> str:
    """`h100` for NVIDIA H100 80GB HBM3. Always part of the name that Slurm's AutoDetect sees, as it requires."""
    words = [word for word in _words(model) if word not in _BRANDS]
    last = next((index for index, word in enumerate(words) if re.search(r"\d", word)), len(words))
    return "_".join(words[: last + 1])
