import os
import select
import time

import pytest


@pytest.fixture(autouse=True)
def machine(bench):
    return bench.build("a10g")


def disk(free_blocks, flags=0, free_inodes=900):
    return os.statvfs_result(
        (4096, 4096, 1 << 26, free_blocks, free_blocks, 1000, free_inodes, free_inodes, flags, 255)
    )


@pytest.mark.parametrize(
    ("name", "options", "status"),
    [
        ("os", {"supported_os": ["rocky 9", "Ubuntu >= 22.04"]}, "pass"),
        ("os", {"supported_os": "ubuntu 24"}, "pass"),
        ("os", {"supported_os": "ubuntu"}, "pass"),
        ("os", {"supported_os": "ubuntu 2"}, "fail"),
        ("os", {"supported_os": "ubuntu>=24.10, debian"}, "fail"),
        ("os", {"thresholds": {"min_kernel": "6.8.0-60"}}, "pass"),
        ("os", {"thresholds": {"min_kernel": "6.10"}}, "fail"),
        ("cpu", {"thresholds": {"min_cpus": 64, "max_load_per_cpu": 0.1}}, "pass"),
        ("cpu", {"thresholds": {"min_cpus": 65}}, "fail"),
        ("cpu", {"thresholds": {"max_load_per_cpu": 0.001}}, "fail"),
        ("memory", {"thresholds": {"min_memory_gib": 512}}, "pass"),
        ("memory", {"thresholds": {"min_memory_gib": 544}}, "fail"),
        ("disk", {"thresholds": {"min_free_disk_gib": 129}}, "fail"),
        ("disk", {"disk_paths": ["/scratch"]}, "fail"),
    ],
)
def test_thresholds(bench, name, options, status):
    assert bench.check(name, **options)[0] == status


def test_openpai_expects_ubuntu(bench, machine):
    machine.files["etc/os-release"] = "ID='Rocky'\r\nVERSION_ID=9.4\r\n"
    assert bench.check("os", platform="slurm") == ("pass", "rocky 9.4, kernel 6.8.0-60-generic.")
    assert bench.check("os", platform="openpai")[0] == "warn"


def test_corrupt_host_memory_warns(bench, machine):
    machine.files["proc/meminfo"] = machine.files["proc/meminfo"].replace(" 0 kB", " 8 kB")
    assert bench.check("memory")[0] == "warn"


@pytest.mark.parametrize(
    ("stats", "status"),
    [
        (disk(1 << 21), "warn"),
        (disk(1000), "fail"),
        (disk(1 << 25, free_inodes=0), "fail"),
        (disk(1 << 25, os.ST_RDONLY), "fail"),
    ],
)
def test_disk(bench, stats, status):
    bench.change_host(statvfs=lambda path: stats)
    assert bench.check("disk")[0] == status


def test_an_immutable_root_is_no_full_disk(bench):
    bench.change_host(statvfs=lambda path: disk(0, os.ST_RDONLY) if path == bench.root else disk(1 << 25))
    assert bench.check("disk")[0] == "pass"


@pytest.mark.parametrize(
    ("table", "status"),
    [
        ("", "fail"),
        (r"nas:/d /team\040data nfs4 rw 0 0", "pass"),
        (r"nas:/d /team\040data nfs4 ro 0 0", "warn"),
        (r"nas:/d /team nfs4 rw 0 0", "fail"),
        (r"systemd-1 /team\040data autofs rw 0 0", "fail"),
        (r"systemd-1 /team\040data autofs rw 0 0" + "\n" + r"nas:/d /team\040data nfs4 rw 0 0", "pass"),
    ],
)
def test_mounts(bench, machine, table, status):
    machine.files["team data/models/readme"] = ""
    machine.files["proc/mounts"] += table
    assert bench.check("mounts", mounts=["/team data/models/"])[0] == status


def test_a_dead_file_server_fails_its_mount_and_not_the_task(bench):
    bench.change_host(statvfs=lambda path: select.select([], [], []))
    assert bench.check("mounts", mounts=["/home"], timeout=0.5) == ("fail", "/home gave no answer in 0.5 s.")


def test_storage_clients(bench, machine):
    machine.files["proc/filesystems"] = "nodev\tnfs\nnodev\tgpfs\n"
    assert bench.check("storage_clients", storage_clients="NFS, gpfs") == ("fail", "mount.nfs is missing.")
    bench.programs.install("mount.nfs")
    assert bench.check("storage_clients", storage_clients="NFS, gpfs")[0] == "pass"


def test_sudo(bench):
    assert bench.check("sudo")[0] == "pass"
    bench.change_host(is_root=False)
    assert bench.check("sudo")[0] == "fail"
    bench.programs.answer("sudo -n", stderr="sudo: a password is required", status=1)
    assert bench.check("sudo")[0] == "warn"
    bench.programs.answer("sudo -n")
    assert bench.check("sudo")[0] == "pass"


def test_another_schedulers_agent_is_a_workload(bench, machine):
    machine.add_process(50, "slurmd")
    machine.add_process(51, "kswapd0", cpu_seconds=7000, resident_mib=0)
    assert bench.check("workloads", platform="slurm")[0] == "pass"
    assert bench.check("workloads", platform="kubernetes") == ("warn", "slurmd (pid 50) belongs to another scheduler.")


def test_a_memory_hog_is_named_unless_allowed(bench, machine):
    machine.add_process(60, "my (odd) db", resident_mib=100_000)
    assert bench.check("workloads") == ("warn", "my (odd) db (pid 60) holds 100000 MiB.")
    assert bench.check("workloads", allowed_processes=["my (odd) db"])[0] == "pass"


def test_hidden_processes_never_pass(bench, machine):
    machine.remove("proc/1")
    bench.change_host(is_root=False)
    assert bench.check("workloads")[0] == "warn"


@pytest.mark.parametrize(
    ("synchronised", "off_by", "status"), [(True, 9000, "pass"), (False, 0, "warn"), (False, -9000, "fail")]
)
def test_clock(bench, synchronised, off_by, status):
    bench.change_host(clock_is_synchronised=lambda: synchronised)
    assert bench.check("clock", control_node_time=time.time() + off_by)[0] == status


def test_a_share_that_is_not_mounted_over_a_local_partition(bench, machine):
    machine.files["home/shared/readme"] = ""
    machine.files["proc/mounts"] += "/dev/sda3 /home xfs rw 0 0\n"
    machine.files["etc/fstab"] = "\n/dev/sda3 /home/ xfs defaults\n #old:/x /home/shared nfs defaults\nnonsense\n"
    assert bench.check("mounts", mounts=["/home/shared"])[0] == "pass"
    machine.files["etc/fstab"] += "files:/shared\t/home/shared\tnfs\tnofail 0 0\n"
    assert bench.check("mounts", mounts=["/home/shared"]) == ("fail", "/home/shared is in /etc/fstab, but not mounted.")
    machine.files["proc/mounts"] += "files:/shared /home/shared nfs4 rw 0 0\n"
    assert bench.check("mounts", mounts=["/home/shared"])[0] == "pass"


def test_an_empty_list_of_disk_paths_is_skipped(bench):
    assert bench.check("disk", disk_paths=[])[0] == "skip"
