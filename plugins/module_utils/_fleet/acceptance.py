"""Judges one job across several nodes and, when it fails, finds the nodes to blame."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Callable, List, Sequence

from .._text import failure, some

# The last line of every nccl-tests program.
_BANDWIDTH = re.compile(r"Avg bus bandwidth\s*:\s*(\d+(?:\.\d+)?)")


@dataclass(frozen=True)
class Trial:
    passed: bool
    summary: str


# Runs the job on each of these disjoint groups of nodes at once.
RunTrials = Callable[[List[List[str]]], List[Trial]]


def judge(ran: Trial, output: str, floor: float | None) -> Trial:
    if not ran.passed or floor is None:
        return ran
    measured = [float(value) for value in _BANDWIDTH.findall(output)]
    if not measured:
        return Trial(False, "it printed no 'Avg bus bandwidth' line to hold against the floor")
    return Trial(min(measured) >= floor, f"{min(measured):g} GB/s against a floor of {floor:g}")


def accept(nodes: Sequence[str], run: RunTrials) -> tuple[str, dict[str, dict[str, str]]]:
    """Return the summary of the job that passed, if one did, and why each other node stays closed."""
    (whole,) = run([list(nodes)])
    if whole.passed:
        return whole.summary, {}
    good, blamed = _isolate(nodes, run) if len(nodes) > 1 else ([], {nodes[0]: f"alone: {whole.summary}"})
    failures = {
        node: failure(f"This node fails the acceptance job {how}.", "Check its links and GPUs, then run again.")
        for node, how in blamed.items()
    }
    if good and blamed:
        (rest,) = run([good])
        if rest.passed:
            return rest.summary, failures
    cause = f"The acceptance job failed on {some(nodes)}: {whole.summary}."
    cause += f" {some(blamed)} is to blame, and no job without it passed." if blamed else " No single node explains it."
    unexplained = failure(cause, "Check the fabric and the job's command, then run again.")
    return "", {node: failures.get(node, unexplained) for node in nodes}


def _isolate(nodes: Sequence[str], run: RunTrials) -> tuple[list[str], dict[str, str]]:
    good = _passing_pairs(nodes, run)
    if not good:
        alone = run([[node] for node in nodes])
        blamed = {node: f"alone: {trial.summary}" for node, trial in zip(nodes, alone) if not trial.passed}
        # When all fail alone, the command is the likelier cause.
        return [], blamed if len(blamed) < len(nodes) else {}
    blamed = {}
    suspects = [node for node in nodes if node not in good]
    while suspects:
        pairs = [list(pair) for pair in zip(suspects, good)]
        suspects = suspects[len(pairs) :]
        for (suspect, partner), trial in zip(pairs, run(pairs)):
            if trial.passed:
                good.append(suspect)
            else:
                blamed[suspect] = f"beside the healthy {partner}: {trial.summary}"
    return sorted(good), blamed


def _passing_pairs(nodes: Sequence[str], run: RunTrials) -> list[str]:
    """Try neighbours, shifted by one each round. Three rounds find a healthy pair around any one bad node."""
    for shift in range(3 if len(nodes) > 2 else 0):
        ring = [*nodes[shift:], *nodes[:shift]]
        pairs = [list(pair) for pair in zip(ring[::2], ring[1::2])]
        good = [node for pair, trial in zip(pairs, run(pairs)) if trial.passed for node in pair]
        if good:
            return good
    return []
