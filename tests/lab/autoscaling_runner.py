"""Runs the autoscaling workflow and its modules in this process, which spares a test Ansible's seconds."""

import importlib
import json

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.gpufleet.cluster.plugins.module_utils._autoscaling import hpa, survey
from ansible_collections.gpufleet.cluster.plugins.modules import prometheus_adapter
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._autoscaling import settings
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._autoscaling.runner import Runner
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._autoscaling.workflow import Autoscaling

_LOGIC = {
    "custom_metric_info": lambda api, options, _check: survey.wait_for_values(api, options),
    "gpu_workload_info": lambda api, options, _check: survey.describe(api, options),
    "kubernetes_hpa": hpa.manage,
    "prometheus_adapter": prometheus_adapter.operate,
}


def runner(api, check=False, timeout=300):
    def execute(module, options, check_mode):
        spec = importlib.import_module(f"ansible_collections.gpufleet.cluster.plugins.modules.{module}").ARGUMENT_SPEC
        given = json.loads(json.dumps({name: value for name, value in options.items() if value is not None}))
        validated = ArgumentSpecValidator(spec).validate(given)
        assert not validated.error_messages
        return json.loads(json.dumps(_LOGIC[module](api, validated.validated_parameters, check_mode)))

    return Runner(execute, check, timeout)


def autoscale(api, check=False, **variables):
    """The outcome, with the diff. Variables go without their prefix."""
    given = {"workload": "triton", "target": 70, "max_replicas": 4, **variables}
    chosen = settings.read({name if "fleet_" in name else settings.PREFIX + name: given[name] for name in given})
    running = runner(api, check, chosen["timeout"])
    return {**Autoscaling(running, chosen).run(), "diff": running.diff}
