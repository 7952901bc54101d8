"""The size and health of GPU memory."""

from __future__ import annotations

from typing import Iterator

from ..._nvml.readings import Gpu
from ..._text import counted
from ..findings import Finding, failed, passed, skipped, warned
from ..node import Node
from .per_gpu import REPLACE, RESET, each_gpu

# A 48 GB card offers about 45 GiB, and a 24 GB one 22.5.
_USABLE_SHARE = 0.92
_RECOVERY_ACTIONS = {
    1: ("a GPU reset", RESET),
    2: ("a reboot", "Reboot the node."),
    3: ("an end to peer-to-peer traffic", "Stop every GPU process, then check again."),
    4: ("a drain and a reset", RESET),
    5: ("a recovery of the IMEX domain", "Restart nvidia-imex across the NVLink domain."),
    6: ("a bus reset", "Reboot the node."),
    7: ("a system reboot", "Reboot the node."),
}


@each_gpu
def gpu_memory(gpu: Gpu, node: Node) -> Iterator[Finding]:
    total, minimum = gpu.memory.require().total_mib, node.limits.min_gpu_memory_gib
    yield passed(f"{total} MiB")
    if minimum and total < minimum * 1024 * _USABLE_SHARE:
        yield failed(f"{total} MiB, and {minimum:g} GiB are needed", "Check that this is the intended GPU model.")
    twins = [other.memory.value.total_mib for other in node.gpus if other.memory.value and other.name == gpu.name]
    if total < 0.98 * max(twins):
        yield warned(f"{total} MiB, where its twins have {max(twins)}", "Compare their ECC modes and part numbers.")


def _ecc_counters(gpu: Gpu, node: Node) -> Iterator[Finding]:
    mode = gpu.ecc_mode.if_supported()
    if mode and mode.current != mode.pending:
        yield warned("a change of ECC mode is pending", RESET)
    if mode and not mode.current:
        yield warned("ECC is off, so memory errors go unseen", "Run nvidia-smi -e 1 and reboot.")
        return
    # Counts since the last reset: the lifetime ones keep errors that were repaired long ago.
    uncorrected = gpu.ecc_uncorrected.require()
    seen = f"{counted(uncorrected, 'uncorrected ECC error')} since the last reset"
    if uncorrected > node.limits.max_ecc_uncorrected:
        yield failed(seen, f"{RESET} If errors return, have it replaced.")
    else:
        yield passed(seen)
    corrected = gpu.ecc_corrected.if_supported() or 0
    if corrected > node.limits.max_ecc_corrected:
        yield warned(f"{corrected} corrected ECC errors since the last reset", "Run dcgmi diag -r 3 on this GPU.")


def _sram(gpu: Gpu, node: Node) -> Iterator[Finding]:
    if gpu.sram_worn_out.if_supported():
        yield failed("SRAM errors are over NVIDIA's threshold", REPLACE)


ecc = each_gpu(_ecc_counters, _sram)


def _repairs(gpu: Gpu, node: Node) -> Iterator[Finding]:
    if gpu.unrepairable.if_supported():
        yield failed("its memory is beyond repair", REPLACE)
    if gpu.repair_pending.if_supported():
        yield failed("a channel or TPC repair is pending", RESET)


def _remapped_rows(gpu: Gpu, node: Node) -> Iterator[Finding]:
    if gpu.mig_enabled and gpu.remapped_rows.if_supported() is None:
        yield skipped("NVML does not show remapped rows in MIG mode")
        return
    rows = gpu.remapped_rows.require()
    seen = f"{counted(rows.uncorrected, 'row')} remapped for uncorrected errors"
    if rows.failed:
        yield failed("a row could not be remapped", REPLACE)
    elif rows.pending:
        yield failed("a row remap is pending", RESET)
    yield failed(seen, REPLACE) if rows.uncorrected > node.limits.max_remapped_rows else passed(seen)


row_remap = each_gpu(_repairs, _remapped_rows)


@each_gpu
def retired_pages(gpu: Gpu, node: Node) -> Iterator[Finding]:
    pages = gpu.retired_pages.require()
    seen = counted(pages.total, "retired page")
    yield failed(seen, REPLACE) if pages.total > node.limits.max_retired_pages else passed(seen)
    if pages.pending:
        yield failed("a page retirement is pending", RESET)


@each_gpu
def recovery_action(gpu: Gpu, node: Node) -> Iterator[Finding]:
    action = gpu.recovery_action.require()
    if action:
        wanted, remedy = _RECOVERY_ACTIONS.get(action, (f"recovery action {action}", RESET))
        yield failed(f"the driver asks for {wanted}", remedy)
    else:
        yield passed("the driver asks for no recovery")
