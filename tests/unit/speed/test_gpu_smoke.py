"""The built-in smoke job, on the stand-in driver, and its kernels and calls against NVIDIA's own tools."""

import ast
import re
import runpy
import subprocess
from importlib.metadata import distribution
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._speed.measurement import METRICS, in_output
from checkout import CHECKOUT
from standins import cuda
from standins.cuda import ALL

SCRIPTS = sorted((CHECKOUT / "roles/fleet/files").glob("gpu_*.py"))
HEALTHY = {"arithmetic": 62, "memory": 2600, "host_to_device": 55, "gpu_to_gpu": 390}


def measured(done):
    assert (done.returncode, done.stderr) == (0, "")
    return in_output(done.stdout)


def shares(gpu):
    return {metric: round(gpu[metric] / HEALTHY[metric], 1) for metric in METRICS if metric in gpu}


@pytest.mark.parametrize(
    ("visible", "given", "settings", "message"),
    [
        ("0,1", "2", [], ""),
        ("", "0", [], ""),
        ("0,1", "2", [("wrong_results", ALL, 1)], "GPU 0: 1 of 65536 results are wrong"),
        ("0", "2", [], "CUDA sees 1 of the 2 GPUs that the job was given"),
        ("", "2", [], "CUDA: cuInit returned CUDA_ERROR_NO_DEVICE (100)"),
    ],
)
def test_verdict(smoke_job, visible, given, settings, message):
    done = smoke_job(*settings, CUDA_VISIBLE_DEVICES=visible, GPUFLEET_GPUS=given)
    assert (done.returncode, done.stderr.strip()) == (int(bool(message)), message)


@pytest.mark.parametrize("metric", METRICS)
def test_each_metric_shows_the_one_slow_gpu(smoke_job, metric):
    found = [shares(gpu) for gpu in measured(smoke_job((metric, 2, 0.6)))["gpus"]]
    whole = dict.fromkeys(METRICS, 1)
    assert found == [whole, whole, {**whole, metric: 0.6}, whole]


def test_a_slow_first_measurement_alone_does_not_count(smoke_job):
    assert shares(measured(smoke_job(("hiccup", 1, 1.2)))["gpus"][1]) == dict.fromkeys(METRICS, 1)


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        (("mig", 1, 1), "sliced"),
        (("mps", 1, 1), "shared"),
        (("virtual", 1, 1), "shared"),
        (("used_mib", 1, 2000), "busy"),
    ],
)
def test_a_gpu_that_is_not_ours_alone_is_not_measured(smoke_job, setting, why):
    first, second, *_rest = measured(smoke_job(setting))["gpus"]
    assert (second["unjudged"], shares(second), len(shares(first))) == (why, {}, 4)


def test_gpus_with_no_peer_or_no_nvlink_say_so(smoke_job):
    gpus = measured(smoke_job(("peering", 0, 0), ("nvlink", 1, 0)))["gpus"]
    assert [("gpu_to_gpu" in gpu, "NVLink" in gpu["wiring"]) for gpu in gpus[:3]] == [(0, 0), (1, 0), (1, 1)]


@pytest.mark.parametrize(("code", "key"), [(214, "fault"), (999, "unjudged")])
def test_only_a_hardware_error_is_held_against_the_gpu(smoke_job, code, key):
    gpus = measured(smoke_job(("error", 3, code)))["gpus"]
    assert [sorted(gpu.keys() & {"fault", "unjudged"}) for gpu in gpus] == [[], [], [], [key]]


@pytest.mark.parametrize("accident", ["crash", "hang"])
def test_the_job_passes_whatever_becomes_of_the_measuring(smoke_job, accident):
    assert measured(smoke_job((accident, 0, 1), seconds=2)) is None


def test_a_pod_gets_the_result_within_its_termination_message(smoke_job, tmp_path):
    done = smoke_job(gpus=8, GPUFLEET_RESULT=str(tmp_path / "message"))
    message = (tmp_path / "message").read_text()
    assert in_output(message) == measured(done)
    assert 2 * len(message) < 4096  # Some nodes have sixteen.


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_python_3_6_can_read_it(script):
    tree = ast.parse(script.read_text(), feature_version=(3, 6))
    assert "__future__" not in {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
@pytest.mark.parametrize("architecture", [50, 70, 80, 89, 90, 100, 103, 120])
def test_nvidias_assembler_takes_the_kernel(script, architecture, tmp_path):
    kernel = runpy.run_path(str(script))["KERNEL"]
    (tmp_path / "kernel.ptx").write_text(kernel if isinstance(kernel, str) else kernel.decode())
    ptxas = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    argv = [ptxas, "--verbose", "--warning-as-error", f"--gpu-name=sm_{architecture}", "kernel.ptx"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "0 bytes spill stores" in done.stderr


def test_the_stand_in_has_the_prototypes_and_constants_of_nvidias_header(tmp_path):
    header = Path(distribution("nvidia-cuda-runtime-cu12").locate_file("nvidia/cuda_runtime/include/cuda.h"))
    done = subprocess.run(["gcc", "-fsyntax-only", "-include", header, cuda.SOURCE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    text, script = header.read_text(), runpy.run_path(str(SCRIPTS[1]))
    values = {name: int(value, 0) for name, value in re.findall(r"^ +(CU\w+) += (0x\w+|\d+)", text, re.MULTILINE)}
    assert (script["MULTIPROCESSOR_COUNT"], script["MPS_ENABLED"], script["P2P_NATIVE_ATOMICS"]) == (
        values["CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT"],
        values["CU_DEVICE_ATTRIBUTE_MPS_ENABLED"],
        values["CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED"],
    )
    assert script["HARDWARE_ERRORS"] == tuple(values[f"CUDA_ERROR_{name}_UNCORRECTABLE"] for name in ("ECC", "NVLINK"))
    # A name that the header maps to a later version is the old function, whose sizes have 32 bits.
    called = {name for path in SCRIPTS for name in re.findall(r'"(cu[A-Z]\w+)"', path.read_text())}
    assert {name for name in called if re.search(rf"#define {name} .*{name}_v2", text)} <= {"cuEventElapsedTime"}
    assert {name for name in called if name not in text} == set()
