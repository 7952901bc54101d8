import subprocess
import sys
from pathlib import Path

import pytest
from standins import cuda

SCRIPT = Path(__file__).parents[3] / "roles/fleet/files/gpu_smoke.py"


@pytest.mark.parametrize(
    ("visible", "given", "broken", "message"),
    [
        ("0,1", "2", False, ""),
        ("", "0", False, ""),
        ("0,1", "2", True, "GPU 0: 1 of 65536 results are wrong"),
        ("0", "2", False, "CUDA sees 1 of the 2 GPUs that the job was given"),
        ("", "2", False, "CUDA: cuInit returned CUDA_ERROR_NO_DEVICE (100)"),
    ],
)
def test_verdict(tmp_path, visible, given, broken, message):
    cuda.build_library(tmp_path)
    cuda.render(tmp_path, broken)
    environment = {
        "LD_LIBRARY_PATH": str(tmp_path),
        "CUDA_STANDIN_FAULT": str(tmp_path / cuda.FAULT),
        "CUDA_VISIBLE_DEVICES": visible,
        "GPUFLEET_GPUS": given,
    }
    done = subprocess.run([sys.executable, SCRIPT], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (int(bool(message)), message)
