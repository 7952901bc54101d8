"""Offers the stand-in GPUs to the kubelet, over its real device plugin API (v1beta1)."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import grpc

MACHINE = Path("/etc/gpu-standin")
SOCKET = Path("/var/lib/kubelet/device-plugins/nvidia-gpu.sock")


def encode(*fields):
    """Protobuf, as far as this API needs it: (number, bytes) pairs, each under 128 bytes."""
    return b"".join(bytes([number << 3 | 2, len(value)]) + value for number, value in fields)


def decode(message):
    while message:
        end = 2 + message[1]
        yield message[2:end]
        message = message[end:]


def count_gpus():
    with suppress(FileNotFoundError):
        return int((MACHINE / "advertised").read_text())
    return int(re.search(r"^count=(\d+)", (MACHINE / "nvml.conf").read_text(), re.MULTILINE)[1])


def list_and_watch(_request, context):
    told = None
    while context.is_active():
        with suppress(TypeError, ValueError):  # A test is rewriting the file.
            if (count := count_gpus()) != told:
                told = count
                yield encode(*((1, encode((1, b"%d" % index), (2, b"Healthy"))) for index in range(count)))
        time.sleep(0.5)


def allocate(request, _context):
    variables = (encode((1, b"NVIDIA_VISIBLE_DEVICES"), (2, b",".join(decode(ids)))) for ids in decode(request))
    return encode(*((1, encode((1, variable))) for variable in variables))


def serve():
    methods = {
        "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda _request, _context: b""),
        "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
        "Allocate": grpc.unary_unary_rpc_method_handler(allocate),
    }
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler("v1beta1.DevicePlugin", methods)])
    server.add_insecure_port(f"unix:{SOCKET}")
    server.start()
    return server


def register():
    request = encode((1, b"v1beta1"), (2, SOCKET.name.encode()), (3, b"nvidia.com/gpu"))
    # The kubelet refuses a socket's path as the authority.
    options = [("grpc.default_authority", "localhost")]
    with grpc.insecure_channel(f"unix:{SOCKET.with_name('kubelet.sock')}", options) as channel:
        channel.unary_unary("/v1beta1.Registration/Register")(request, timeout=30, wait_for_ready=True)


while True:
    running = serve()
    register()
    while SOCKET.exists():  # A kubelet that starts deletes it, to ask for a new registration.
        time.sleep(0.5)
    running.stop(0).wait()
