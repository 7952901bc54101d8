"""What the collection's action plugins share."""

from __future__ import annotations

import getpass
import os
import socket
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

from ansible.plugins.action import ActionBase

from ..module_utils._errors import FleetError
from . import _hostlist
from ._connection import in_plain_words

T = TypeVar("T")


class FleetAction(ActionBase):
    """Validates the task's options, calls act, and turns a FleetError into a failed task."""

    # None leaves validation to the module of the same name.
    argument_spec: ClassVar[dict[str, Any] | None] = None

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        self.task_vars = task_vars or {}
        # What the modules have found out about the host, such as its Python, for the task's result.
        self.facts: dict[str, Any] = {}
        options = dict(self._task.args)
        if self.argument_spec is not None:
            _validation, options = self.validate_argument_spec(self.argument_spec)
        try:
            return self.act(options)
        except FleetError as error:
            return error.as_result()
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)

    @property
    def is_planning(self) -> bool:
        return bool(self._task.check_mode)

    def drop_unanswered(self, names: Iterable[str]) -> list[str]:
        """Those that a survey has left blank would hide the inventory's values. This process ends with the task."""
        extra = self._task.get_variable_manager().extra_vars
        blank = [name for name in set(names) if name in extra and not is_set(extra[name])]
        for name in blank:
            del extra[name]
        return blank

    def variable(self, name: str, host: str) -> Any:
        self.drop_unanswered([name])
        layers = (self.task_vars["hostvars"][host], self.task_vars)
        return next(filter(is_set, (self._templar.template(layer[name]) for layer in layers if name in layer)), None)

    def execute(self, module: str, options: dict[str, Any]) -> dict[str, Any]:
        """Run a module on the task's host and return its result, failed or not. A short name is this collection's."""
        # A module logs its options to the host's journal, and no_log does not mask a nested value of several lines.
        has_files = options.get("edits") or options.get("files")
        variables = {**self.task_vars, "ansible_no_target_syslog": True} if has_files else self.task_vars
        with in_plain_words(self):
            result: dict[str, Any] = self._execute_module(_full_name(module), _given(options), task_vars=variables)
        result.pop("invocation", None)
        self.facts.update(result.get("ansible_facts", {}))
        return result

    def call(self, module: str, options: dict[str, Any]) -> dict[str, Any]:
        """Like require, but through the module's action plugin if it has one, as a task would."""
        loader = self._shared_loader_obj.action_loader
        if not loader.has_plugin(_full_name(module)):
            return self.require(module, options)
        task = self._task.copy(exclude_parent=True)  # Its parents are many, and slow to copy.
        task._parent, task.action, task.args = self._task._parent, _full_name(module), _given(options)
        shared = {name: getattr(self, f"_{name}") for name in ("connection", "play_context", "loader", "templar")}
        action = loader.get(task.action, task=task, shared_loader_obj=self._shared_loader_obj, **shared)
        result: dict[str, Any] = action.run(task_vars=self.task_vars)
        self.facts.update({**getattr(action, "facts", {}), **result.get("ansible_facts", {})})
        if result.pop("failed", False):
            raise FleetError.from_result(result)
        return result

    def require(self, module: str, options: dict[str, Any], secret: bool = False) -> dict[str, Any]:
        """Like execute, but a failure raises. A secret result stays out of the connection's -vvv output."""
        context = self._connection._play_context
        was_secret = context.no_log
        context.no_log = was_secret or secret
        try:
            result = self.execute(module, options)
        finally:
            context.no_log = was_secret
        if result.pop("failed", False):
            raise FleetError.from_result(result)
        return result


def _full_name(module: str) -> str:
    return module if "." in module else f"gpufleet.cluster.{module}"


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def is_set(value: object) -> bool:
    """AWX sends an unanswered question as an empty string."""
    return value is not None and not (isinstance(value, str) and not value.strip())


def refuse_cut(variables: Mapping[str, Any]) -> None:
    """Ansible keeps what follows a space in `-e name=a b` under a name of its own."""
    if "_raw_params" in variables:
        dropped = str(variables["_raw_params"])
        may_be_secret = "://" in dropped or any(name.endswith("_password") for name in variables)
        raise FleetError(
            f"Ansible cut a -e value at a space, and dropped {'the rest' if may_be_secret else repr(dropped)}.",
            'Use commas, JSON as in -e \'{"name": "a b"}\', or a file as in -e @FILE.',
        )


@contextmanager
def in_check_mode(action: FleetAction, is_on: bool = True) -> Iterator[None]:
    """The modules that the action runs meanwhile make their checks and change nothing."""
    task = action._task
    was, task.check_mode = task.check_mode, task.check_mode or is_on
    try:
        yield
    finally:
        task.check_mode = was


def node_names(options: Mapping[str, Any]) -> list[str]:
    """A task's `nodes`, which must name at least one."""
    names = _hostlist.typed(options.get("nodes") or [])
    if not names:
        raise FleetError("No node is selected.", "Name at least one in nodes.")
    return names


def operator(task_vars: dict[str, Any]) -> str:
    """Who runs this playbook, for markers and the lock."""
    if task_vars.get("awx_user_name") or task_vars.get("awx_job_id"):
        names = ("awx_user_name", "awx_schedule_name", "awx_parent_job_schedule_name")
        who = next(filter(None, map(task_vars.get, names)), "nobody")
        return f"{who} (AWX job {job})" if (job := task_vars.get("awx_job_id")) else str(who)
    return f"{os.environ.get('SUDO_USER') or getpass.getuser()}@{socket.gethostname().partition('.')[0]}"


def retry_on_conflict(plan_and_apply: Callable[[], T], attempts: int = 3) -> T:
    """Plans are made here and applied on the host, which refuses one that a concurrent change has outdated."""
    while True:
        try:
            return plan_and_apply()
        except FleetError as error:
            attempts -= 1
            if not (error.result.get("conflict") and attempts):
                raise
