import os

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils import _edits, _files
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError


def edit_of(path, content):
    return {"path": str(path), "digest": _files.digest(_files.read(path)), "content": content}


def test_a_write_keeps_the_link_the_mode_and_a_backup(tmp_path):
    real, link = tmp_path / "real.conf", tmp_path / "slurm.conf"
    real.write_bytes(b"old \xff")
    real.chmod(0o640)
    link.symlink_to(real)
    (backup,) = _edits.edit([edit_of(link, "new \xff")], keep_backups=True, check_mode=False)["backups"]
    assert link.is_symlink()
    assert (real.read_bytes(), _files.read(backup)) == (b"new \xff", b"old \xff")
    assert real.stat().st_mode & 0o777 == os.stat(backup).st_mode & 0o777 == 0o640


def test_a_concurrent_edit_to_any_file_that_was_read_stops_the_write(tmp_path):
    main, included = tmp_path / "slurm.conf", tmp_path / "nodes.conf"
    main.write_text("old")
    edits = [edit_of(main, "new"), edit_of(included, None)]
    included.write_text("theirs")
    with pytest.raises(FleetError, match=r"nodes\.conf changed"):
        _edits.edit(edits, keep_backups=True, check_mode=False)
    assert main.read_text() == "old"


def test_a_failed_write_puts_the_earlier_files_back(tmp_path, monkeypatch):
    first, second = tmp_path / "slurm.conf", tmp_path / "gres.conf"
    first.write_text("old")
    replace = os.replace

    def disk_full_for_second(source, destination):
        if destination == second:
            raise OSError("No space left on device")
        replace(source, destination)

    monkeypatch.setattr(os, "replace", disk_full_for_second)
    with pytest.raises(OSError, match="No space"):
        _edits.edit([edit_of(first, "new"), edit_of(second, "new")], keep_backups=True, check_mode=False)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"slurm.conf": "old"}
