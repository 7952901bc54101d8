"""What the collection's action plugins share."""

from __future__ import annotations

from typing import Any, ClassVar

from ansible.plugins.action import ActionBase

from ..module_utils._errors import FleetError


class FleetAction(ActionBase):
    """Validates the task's options, calls act, and turns a FleetError into a failed task."""

    # None leaves validation to the module of the same name.
    argument_spec: ClassVar[dict[str, Any] | None] = None

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.task_vars = task_vars or {}
        options = dict(self._task.args)
        if self.argument_spec is not None:
            _validation, options = self.validate_argument_spec(self.argument_spec)
        try:
            return self.act(options)
        except FleetError as error:
            return error.as_result()
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    def execute(self, module: str, options: dict[str, Any]) -> dict[str, Any]:
        """Run one of this collection's modules on the task's host and return its result, failed or not."""
        given = {name: value for name, value in options.items() if value is not None}
        result: dict[str, Any] = self._execute_module(f"gpufleet.cluster.{module}", given, task_vars=self.task_vars)
        result.pop("invocation", None)
        return result
