"""Stand-ins for NVIDIA's device plugin and container runtime. The files beside this one run on the lab's hosts."""

from pathlib import Path

# By their place on a host.
PROGRAMS = {
    "/usr/bin/nvidia-container-runtime": Path(__file__).with_name("nvidia-container-runtime"),
    "/usr/libexec/nvidia-standin/inject.py": Path(__file__).with_name("inject.py"),
    "/usr/libexec/nvidia-standin/device_plugin.py": Path(__file__).with_name("device_plugin.py"),
}


def advertise(root, count):
    """Make the plugin of the stand-in machine at root offer only count GPUs. None means all."""
    if count is None:
        (root / "advertised").unlink(missing_ok=True)
    else:
        (root / "advertised").write_text(str(count))


def daemon_set(image, labels):
    """Scheduled as NVIDIA's manifest is. The pod borrows its host's Python and gRPC, to keep the image small."""
    program = ["chroot", "/host", "/usr/bin/python3", "/usr/libexec/nvidia-standin/device_plugin.py"]
    selector = {"name": "nvidia-device-plugin-ds"}
    mounts = [{"name": "host", "mountPath": "/host"}]
    pod = {
        "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}],
        "priorityClassName": "system-node-critical",
        "terminationGracePeriodSeconds": 1,
        "containers": [{"name": "plugin", "image": image, "command": program, "volumeMounts": mounts}],
        "volumes": [{"name": "host", "hostPath": {"path": "/"}}],
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "nvidia-device-plugin-daemonset", "namespace": "kube-system", "labels": labels},
        "spec": {
            "selector": {"matchLabels": selector},
            "template": {"metadata": {"labels": {**selector, **labels}}, "spec": pod},
        },
    }
