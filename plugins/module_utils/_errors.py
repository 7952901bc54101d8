"""The one error type that the collection's logic raises."""

from __future__ import annotations

from contextlib import contextmanager
from typing import Any, Callable, Iterator, Mapping

from ._text import failure, some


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

    @classmethod
    def from_result(cls, result: Mapping[str, Any]) -> FleetError:
        """The reverse of as_result. A failure that is not ours has no remedy."""
        message, remedy = str(result.get("msg", "")), result.get("remedy", "")
        rest = {key: value for key, value in result.items() if key not in ("failed", "msg", "remedy", "exception")}
        return cls(message[: len(message) - len(remedy)].strip(), remedy, **rest)

    def as_failure(self) -> dict[str, str]:
        return failure(self.cause, self.remedy)

    def as_result(self) -> dict[str, Any]:
        return {**self.result, "failed": True, "msg": str(self), "remedy": self.remedy}


def raise_failures(result: dict[str, Any]) -> dict[str, Any]:
    """A batch's result, unless some of its nodes failed."""
    if result["failures"]:
        raise FleetError.for_nodes(**result)
    return result


def despite_failures(call: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A batch's result even if some of its nodes failed, so that the others go on."""
    try:
        return call()
    except FleetError as error:
        if not error.result.get("failures"):
            raise
        return error.result


@contextmanager
def still_naming(disturbed: Mapping[str, list[dict[str, str]]]) -> Iterator[None]:
    """An error in here also carries the jobs that were ended before it."""
    try:
        yield
    except FleetError as error:
        error.result["disturbed"] = in_order(disturbed, error.result.get("disturbed", {}))
        raise


def in_order(*disturbed: Mapping[str, list[dict[str, str]]]) -> dict[str, list[dict[str, str]]]:
    """By node, the jobs of them all. A later fate of a job replaces an earlier one in the report."""
    return {name: [job for one in disturbed for job in one.get(name, ())] for found in disturbed for name in found}
