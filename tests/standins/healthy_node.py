"""The results that the connection `standin` answers with."""

import json
import os
import re
from unittest import mock

from ansible_collections.gpufleet.cluster.plugins.module_utils import _commands
from ansible_collections.gpufleet.cluster.plugins.module_utils._accelerators import facts
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.host import Host
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.options import validate_options
from ansible_collections.gpufleet.cluster.plugins.module_utils._preflight.runner import preflight
from standins import gpu
from standins.gpu.programs import Programs


def record_results(root):
    """What the real modules make of a healthy node with 8 GPUs, as text in which @HOST@ starts each UUID."""
    library = str(gpu.build_library(root))
    gpu.render(root, "h100", gpus=8)
    programs = Programs(root, _commands.run)
    programs.answer("ip", "2: eno1    inet 10.0.0.5/24 brd 10.0.0.255 scope global eno1\n")
    disk = os.statvfs_result((4096, 4096, 1 << 26, 1 << 25, 1 << 25, 1000, 900, 900, 0, 255))
    host = Host(root, programs, True, lambda: True, lambda *_, **__: [(0, 0, 0, "", ("10.0.0.5", 0))], lambda _: disk)
    defaults = {name: spec.get("default") for name, spec in facts.ARGUMENT_SPEC.items()}
    with mock.patch.dict(os.environ, NVML_STANDIN=str(root / "nvml.conf")):
        checked = preflight(validate_options({"nvml_library": library, "expected_gpus": 8, "fail_on": "warn"}), host)
        found = facts.gather(defaults | {"nvml_library": library}, root)
    results = {"gpu_preflight": checked, "accelerator_facts": {"ansible_facts": {"accelerators": found}}}
    return {name: re.sub(r"GPU-[0-9a-f]{8}", "GPU-@HOST@", json.dumps(result)) for name, result in results.items()}
