"""What the action plugins of the HyperPod modules share: they run their module in slices, and show progress."""

from __future__ import annotations

from typing import Any, ClassVar

from ...module_utils._errors import FleetError
from ...module_utils._text import some
from .. import _duration, _hostlist
from .._action import FleetAction
from .._waiting import show_progress, slices


class OperationAction(FleetAction):
    module: ClassVar[str]

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        seconds = _duration.seconds(options.get("timeout", 3600), "timeout")
        progress: dict[str, Any] = {}

        def look(limit: int) -> dict[str, Any]:
            try:
                found = self.require(self.module, {**options, "timeout": limit, "progress": progress})
            except FleetError as error:
                progress.update(error.result.pop("progress", {}))
                raise
            progress.update(found.pop("progress"))
            return found

        for result, left in slices(look, seconds):
            waiting = result.pop("waiting")
            if not waiting:
                return result
            if left:
                show_progress(waiting, left)
        raise FleetError(
            f"After {seconds} s: {some(f'{name}: {what}' for name, what in waiting.items())}.",
            "HyperPod goes on with what it was asked. Run again, with a longer timeout if need be.",
            **result,
        )


class BatchAction(OperationAction):
    participle: ClassVar[str]

    def act(self, options: dict[str, Any]) -> dict[str, Any]:
        ids = {key: _hostlist.typed(options.get(key) or []) for key in ("node_ids", "node_logical_ids")}
        result = super().act({**options, **ids})
        if result["failures"]:
            went = f"{self.participle.capitalize()}: {some(result[self.participle]) or 'none'}."
            rest = some(f"{name}: {found['cause']}" for name, found in result["failures"].items())
            raise FleetError(f"{went} {rest}", "Fix that, then run again.", **result)
        return result
