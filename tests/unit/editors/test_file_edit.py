"""How an editor's change reaches a host's files."""

from types import SimpleNamespace

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils import _edits
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from ansible_collections.gpufleet.cluster.plugins.plugin_utils import _file_edit


class LocalAction:
    """Runs the host module's logic in this process."""

    _task = SimpleNamespace(check_mode=False, diff=False)

    def require(self, module, options, secret):
        assert (module, secret) == ("files", True)
        if "paths" in options:
            return {"files": [_edits.read(path, options["missing_ok"]) for path in options["paths"]]}
        return _edits.edit([{"content": None, **edit} for edit in options["edits"]], options["backup"], False)


def edit(paths, change):
    return _file_edit.edit(LocalAction(), map(str, paths), change, backup=False)


def test_a_concurrent_edit_is_planned_around(tmp_path):
    path = tmp_path / "hosts"
    path.write_bytes(b"caf\xe9\n")

    def change(text):
        path.write_bytes(b"caf\xe9\ntheirs\n")
        return text + "ours\n"

    assert edit([path], change)["changed"]
    assert path.read_bytes() == b"caf\xe9\ntheirs\nours\n"


def test_a_refusal_for_one_copy_names_it_and_changes_neither(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.write_text("good")
    second.write_text("bad")

    def change(text):
        if text == "bad":
            raise FleetError("It is bad.")
        return "new"

    with pytest.raises(FleetError, match="second: It is bad"):
        edit([first, second], change)
    assert first.read_text() == "good"


def test_a_copy_that_is_a_link_is_written_once(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    link.symlink_to(real)
    assert edit([real, link], lambda text: text + "er")["files"] == [str(real)]
    assert (link.is_symlink(), link.read_text()) == (True, "older")


@pytest.mark.parametrize(("name", "cause"), [("missing", "no file"), ("", "no file"), ("huge", "larger than 8 MiB")])
def test_files_that_are_not_read(tmp_path, name, cause):
    with (tmp_path / "huge").open("w") as huge:
        huge.truncate(9 << 20)
    with pytest.raises(FleetError, match=cause):
        edit([tmp_path / name], str)
