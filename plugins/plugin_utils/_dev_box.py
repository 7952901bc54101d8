"""What the kubespray and OpenPAI steps share. They run on one host, beside the operator's checkouts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..module_utils._errors import FleetError
from ._kubernetes import read_to_select
from .platform import Failures, Site, Survey


def gpu_count(candidate: Mapping[str, Any]) -> int | None:
    found = candidate["gpus"]
    return candidate["settings"].get("expected_gpus") if found is None else len(found)


def sift(names: Iterable[str], attempt: Callable[[list[str]], object]) -> Failures:
    """The nodes that keep a plan for all of them from working. What fails for no node at all is raised."""
    every = list(names)
    fine: list[str] = []
    failures = {}
    try:
        attempt(every)
    except FleetError:
        attempt([])
        for name in every:
            try:
                attempt([*fine, name])
                fine.append(name)
            except FleetError as error:
                failures[name] = error.as_failure()
    return failures


class Extension:
    """A survey of Kubernetes on its way through the layers above. As a context, it turns an error into a warning
    in the workflows that need nothing of those layers.
    """

    def __init__(self, site: Site, survey: Survey) -> None:
        self.site, self.needs, self.survey = site, site.needs, survey
        self.may_settle = site.needs.enrolls and not site.check_mode

    def add_remnants(self, names: Iterable[str]) -> None:
        self.survey.remnants = list(dict.fromkeys([*self.survey.remnants, *names]))

    def warn(self, text: str) -> None:
        (self.survey.obstacles if self.needs.overview else self.survey.notes).append(text)

    def read_again(self) -> None:
        """After other work on the cluster has ended."""
        found = read_to_select(self.site)
        fresh = Survey.of({"members": found["nodes"], "demand": found.get("demand")})
        self.survey.records, self.survey.members, self.survey.demand = fresh.records, fresh.members, fresh.demand

    def __enter__(self) -> Extension:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> bool:
        if is_tolerated := isinstance(error, FleetError) and not self.needs.enrolls:
            self.warn(str(error))
        return is_tolerated
