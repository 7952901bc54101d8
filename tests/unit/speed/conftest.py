import os
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.settings import built_in_smoke_command
from standins import cuda


@pytest.fixture(scope="session")
def library_folder(tmp_path_factory):
    return cuda.build_library(tmp_path_factory.mktemp("cuda")).parent


@pytest.fixture
def smoke_job(library_folder, tmp_path):
    """Runs the built-in command as a scheduler would. Each setting is a line for the stand-in."""

    def run(*settings, gpus=4, seconds=300, **environment):
        cuda.render(tmp_path, settings=settings)
        given = {
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
            "LD_LIBRARY_PATH": str(library_folder),
            "CUDA_STANDIN": str(tmp_path),
            "CUDA_VISIBLE_DEVICES": ",".join(map(str, range(gpus))),
            "GPUFLEET_GPUS": str(gpus),
        }
        argv = ["/bin/sh", "-c", built_in_smoke_command(seconds)]
        return subprocess.run(argv, env={**given, **environment}, capture_output=True, text=True, cwd=tmp_path)

    return run
