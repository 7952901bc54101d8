"""The simulated cluster, with metrics and notifications where ansible-playbook's tasks have them."""

from types import SimpleNamespace

from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.module_utils._fleet.demand import Demand, Shape
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine import report
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._engine.steps import STEPS
from ansible_collections.gpufleet.cluster.plugins.plugin_utils._voice import metrics, notifications, preparing
from ansible_collections.gpufleet.cluster.plugins.plugin_utils.platform import Outcome, Survey

from .timed_cluster import Timed


class Speaking(Timed):
    def __init__(self, size=8, **variables):
        super().__init__(size)
        self.host_variables = {f"fleet_{name}": value for name, value in variables.items()}
        self.task_vars = {"ansible_inventory_sources": ["/srv/hosts"]}
        self.calls, self.is_down = [], False

    def start(self, *arguments, **variables):
        run, _taking = super().start(*arguments, **variables)
        context = self.contexts[run.id] = [*self.contexts.values()][-1]  # A role changes its run's id.
        preparing.prepare(run, context, self.task_vars, lambda _run: SimpleNamespace(become=False))
        if run.is_stopped:
            run.nodes.clear()
        return run, self._play_to_the_end(run, context)

    def _play_to_the_end(self, run, context):
        yield from self._play(run, context)
        notifications.before_conclusion(run, lambda: context)
        notifications.after_conclusion(run, lambda: context)
        metrics.end(run, not report.failures(run))

    def _on_cluster(self, run, step, context=None):
        yield from super()._on_cluster(run, step, context)
        has_read = STEPS[step].operation == "survey" and not self.is_down
        metrics.after_step(run, step, Survey(members=self.members) if has_read else Outcome())
        notifications.after_step(run, lambda: self.contexts[run.id], lambda: self)

    def _call(self, what):
        self.calls.append(what)
        if self.is_down:
            raise FleetError("The controller does not answer.", "Start it.")

    def surveyed(self, run):
        self._call("survey")
        demand = Demand(shapes=dict.fromkeys(self.members, Shape()))
        shapes = {name: vars(shape) for name, shape in demand.shapes.items()}
        return {**super().surveyed(run), "demand": {**vars(demand), "shapes": shapes} if run.needs.demand else None}

    def remember(self, name, changes, expected=None):
        self._call(name)
        return super().remember(name, changes, expected)
