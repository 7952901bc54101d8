"""What AWX accepts. Each check raises AssertionError where AWX would answer 400."""

import os
import re
from pathlib import Path
from types import SimpleNamespace

from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

_PLAYBOOK_LINE = re.compile(r"^\s*-?\s*(hosts|(ansible\.builtin\.)?(include|import_playbook)):", re.MULTILINE)
_SKIPPED_FOLDERS = ("roles", "tasks", "group_vars", "host_vars")
_ANSWER_TYPES = {"text": str, "textarea": str, "password": str, "multiplechoice": str, "integer": int, "float": float}
_FIELD_KEYS = {"id", "label", "type", "format", "choices", "help_text", "multiline", "secret", "default"}
_RESERVED = re.compile(r"ANSIBLE_.*|PATH|PYTHONPATH|VIRTUAL_ENV|JOB_ID|INVENTORY_\w+|AWX_HOST|PROJECT_REVISION")


def playbooks(project):
    """The files that a job template may name. Links to folders are not followed."""
    found = set()
    for folder, folders, names in os.walk(project):
        folders[:] = [name for name in folders if name not in _SKIPPED_FOLDERS and not name.startswith(".")]
        paths = (Path(folder, name) for name in names if name.endswith((".yml", ".yaml")))
        found.update(str(path.relative_to(project)) for path in paths if _PLAYBOOK_LINE.search(path.read_text()))
    return found


def check_survey(survey):
    assert [type(survey[key]) for key in ("name", "description", "spec")] == [str, str, list]
    assert 0 < len(survey["spec"]) == len({question["variable"] for question in survey["spec"]})
    for question in survey["spec"]:
        assert [type(question[key]) for key in ("question_name", "variable", "required")] == [str, str, bool]
        assert question["type"] in _ANSWER_TYPES
        assert all(type(question.get(key, 0)) is int for key in ("min", "max"))
        assert question["type"] != "multiplechoice" or {type(choice) for choice in question["choices"]} == {str}


def launch_variables(questions, answers):
    """An unanswered text arrives empty, as from the API or once the survey has been edited. Others are left out."""
    by_name = {question["variable"]: question for question in questions}
    assert answers.keys() <= by_name.keys()
    assert answers.keys() >= {name for name, question in by_name.items() if question["required"]}
    for name, answer in answers.items():
        assert type(answer) is _ANSWER_TYPES[by_name[name]["type"]]
        assert answer in by_name[name].get("choices", [answer])
    return {**{name: "" for name, question in by_name.items() if question["type"].startswith("text")}, **answers}


def check_schedule(schedule, questions):
    assert re.fullmatch(r"DTSTART:\d{8}T\d{6}Z RRULE:FREQ=(MINUTE|HOUR|DAI)LY;INTERVAL=[1-9]\d*", schedule["rrule"])
    launch_variables(questions, schedule["extra_data"])


def check_credential_type(kind):
    fields, injectors = kind["inputs"]["fields"], kind["injectors"]
    names = [field["id"] for field in fields]
    assert len(names) == len(set(names) - {"tower"})
    assert set(kind["inputs"].get("required", ())) <= set(names)
    assert all({"id", "label", "type"} <= field.keys() <= _FIELD_KEYS for field in fields)
    assert injectors.keys() <= {"env", "file", "extra_vars"}
    assert not any(map(_RESERVED.fullmatch, injectors.get("env", ())))
    files = list(injectors.get("file", ()))
    assert files == ["template"] or all(name.startswith("template.") for name in files)
    tower = namespace({name: name for name in files})
    for template in (template for section in injectors.values() for template in section.values()):
        ImmutableSandboxedEnvironment(undefined=StrictUndefined).from_string(template).render(
            tower=tower, **dict.fromkeys(names, "text")
        )


def namespace(paths):
    """An injector's `tower`, from the paths of its files."""
    named = SimpleNamespace(**{label.partition(".")[2]: path for label, path in paths.items()})
    return SimpleNamespace(filename=paths.get("template", named))
