"""The one error type that the collection's logic raises."""

from __future__ import annotations

from typing import Any

from ._text import some


class FleetError(Exception):
    """A failure that an operator can act on: its cause, the next step, and values for the task's result."""

    def __init__(self, cause: str, remedy: str = "", **result: Any) -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy
        self.result = result

    @classmethod
    def for_nodes(cls, failures: dict[str, dict[str, str]], **result: Any) -> FleetError:
        """Some nodes of a batch failed, and the rest went on."""
        return cls(
            some(f"{name}: {found['cause']} {found['remedy']}" for name, found in failures.items()),
            failures=failures,
            **result,
        )

    def as_result(self) -> dict[str, Any]:
        return {**self.result, "failed": True, "msg": str(self), "remedy": self.remedy}
