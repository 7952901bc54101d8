"""Logging on to egosh, and reading what it prints."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.gpufleet.cluster.plugins.module_utils._conductor import daemon, listings
from ansible_collections.gpufleet.cluster.plugins.module_utils._conductor.egosh import Egosh
from ansible_collections.gpufleet.cluster.plugins.module_utils._errors import FleetError
from checkout import COLLECTIONS
from standins.conductor import PASSWORD

HEADER = '"ALLOC","CONSUMER","CLIENT","RGROUP","RESOURCE","ALLOCATED"\r\n'
HOSTS = ["gpu1.example.org", "gpu10.example.org", "ctl"]


def answering(site, command, out, status=0, err=""):
    site.set(logged_on=True, egosh_answers={command: [status, out, err]})
    return Egosh({"ego_top": site.tops["ctl"]})


def test_the_password_goes_to_the_prompt_and_a_logon_is_reused(real_site, monkeypatch):
    params = {"ego_top": real_site.tops["ctl"]}
    with pytest.raises(FleetError, match=r"not logged on: .* Set CONDUCTOR_USERNAME.*egosh user logon"):
        Egosh.logged_on(params)
    with pytest.raises(FleetError, match="could not log on as Admin: Cannot log on") as raised:
        Egosh.logged_on({**params, "username": "Admin", "password": "wrong"})
    assert raised.value.result == {"lasting": True}
    monkeypatch.setenv("CONDUCTOR_PASSWORD", PASSWORD)
    assert "CONDUCTOR_PASSWORD" not in Egosh.logged_on({**params, "username": "Admin"}).environment
    real_site.set(log=[])
    Egosh.logged_on(params)
    assert real_site.state["log"] == ["egosh client whoami"]


def test_a_password_that_is_part_of_the_hosts_names_does_not_garble_them(real_site):
    real_site.set(admin=["Admin", "gpu0"])
    options = {"ego_top": real_site.tops["ctl"], "username": "Admin", "password": "gpu0", "gather": ["resource_groups"]}
    given = {"ANSIBLE_MODULE_ARGS": {**options, "marker_file": str(real_site.folder / "markers.json")}}
    done = subprocess.run(
        [sys.executable, "-m", "ansible_collections.gpufleet.cluster.plugins.modules.conductor_cluster_info"],
        cwd=COLLECTIONS,
        input=json.dumps(given),
        capture_output=True,
        text=True,
    )
    result = json.loads(done.stdout)
    # This is how a module tells a newer Ansible what to mask.
    result.pop("_ansible_new_secrets", None)
    assert result["resource_groups"]["GPUHosts"] == ["gpu01", "gpu02"]
    assert '"gpu0"' not in json.dumps(result)


def test_a_missing_install_is_named(tmp_path):
    with pytest.raises(FleetError, match=r"profile.platform is missing"):
        Egosh({"ego_top": str(tmp_path)})


def test_allocations_belong_to_whole_host_names(site):
    rows = (
        '"1","/a","c","g","GPU10","2"\r\n\r\n"2","/b","c","g","gpu1.example.org","0"\r\n'
        '"3","/c","gpu1","g","ctl gpu10.example.org","some"\r\n"4","/Services/SPARKSS","c","g","gpu1","1"\r\n'
    )
    found = listings.allocations(answering(site, "alloc", HEADER + rows), HOSTS, ["/Services/*"])
    assert {host: [job["id"] for job in jobs] for host, jobs in found.items()} == {HOSTS[1]: ["1", "3"], "ctl": ["3"]}


@pytest.mark.parametrize(
    ("out", "status"),
    [("", 0), ("ALLOC CONSUMER\n1 /a\n", 0), (HEADER + '"1","/a","c","g","3","2"\n', 0), (HEADER, 255)],
)
def test_allocations_that_cannot_be_read_are_not_none(site, out, status):
    with pytest.raises(FleetError, match="egosh alloc list -ll"):
        listings.allocations(answering(site, "alloc", out, status), HOSTS, [])


@pytest.mark.parametrize(("out", "status", "err"), [("", 255, "No resource found"), ("", 0, "No resource found")])
def test_a_cluster_is_never_taken_to_have_no_hosts(site, out, status, err):
    with pytest.raises(FleetError, match="egosh resource list -ll"):
        listings.statuses(answering(site, "resource list", out, status, err))


def test_a_groups_hosts_may_take_several_lines_and_must_be_there(site):
    shell = answering(site, "rg G", "NHOSTS : 3\r\nResource List: a b\r\n   c\r\nSlots: 4\r\n")
    assert listings.group_hosts(shell, "G") == ["a", "b", "c"]
    with pytest.raises(FleetError, match="cannot be read"):
        listings.group_hosts(answering(site, "rg G", "NHOSTS : 3\n"), "G")


def test_two_domains_are_two_hosts_and_their_short_name_keeps_both_busy(site):
    shell = answering(site, "alloc", HEADER + '"1","/a","c","g","n1","2"\n"2","/a","c","g","n2","2"\n')
    assert set(listings.allocations(shell, ["n1.a", "n1.b", "n2.a", "n3.a"], [])) == {"n1.a", "n1.b", "n2.a"}
    names = listings.Names(["n1.a", "n1.b", "n2.a"])
    assert [names.find(name) for name in ("n1", "N1.b", "n2", "n2.b")] == [None, "n1.b", "n2.a", None]


def test_a_host_of_another_cluster_is_neither_started_nor_stopped(site):
    for state in ("started", "stopped"):
        with pytest.raises(FleetError, match="names the masters ctl, and this cluster's are m1"):
            daemon.ensure({"ego_top": site.tops["gpu03"], "state": state, "management_hosts": ["m1"]}, False)
    assert site.writes() == []


def test_a_failed_start_or_shutdown_counts_unless_the_daemon_is_as_wanted(site, tmp_path):
    site.set(egosh_answers={"ego": [1, "", "No permission"]})
    options = {"ego_top": site.tops["gpu03"], "management_hosts": ["ctl.example.org"]}
    with pytest.raises(FleetError, match="`egosh ego start` failed: No permission"):
        daemon.ensure({**options, "state": "started"}, False)
    assert not daemon.ensure({**options, "state": "stopped"}, False)["changed"]
    Path(tmp_path, "lim").symlink_to(shutil.which("sh"))
    with subprocess.Popen([tmp_path / "lim"], stdin=subprocess.PIPE):
        assert not daemon.ensure({**options, "state": "started"}, False)["changed"]
        with pytest.raises(FleetError, match="`egosh ego shutdown -f` failed"):
            daemon.ensure({**options, "state": "stopped"}, False)
