"""Stands in for HAMi's or ROCm's device plugin: their socket, device ids and answers to kubelet."""
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

FOLDER = Path("/var/lib/kubelet/device-plugins")


def field(number, content):
    """A length-delimited protobuf field."""
    content = content.encode() if isinstance(content, str) else content
    size = len(content)
    length = bytes([size]) if size < 128 else bytes([size & 127 | 128, size >> 7])
    return bytes([number << 3 | 2]) + length + content


def answer(card, **environment):
    nodes = ["/dev/kfd", f"/dev/dri/card{card}", f"/dev/dri/renderD{128 + card}"]
    return field(1, b"".join(
        [field(1, field(1, name) + field(2, value)) for name, value in environment.items()]
        + [field(3, field(1, node) + field(2, node) + field(3, "rw")) for node in nodes]))


@contextlib.contextmanager
def serving(ids, allocate):
    """`allocate` takes the request's bytes, and gives an answer()."""
    watched, ended = threading.Event(), threading.Event()

    def list_and_watch(request, context):
        yield b"".join(field(1, field(1, name) + field(2, "Healthy")) for name in ids)
        watched.set()
        ended.wait()
    server = grpc.server(ThreadPoolExecutor(4), [grpc.method_handlers_generic_handler(
        "v1beta1.DevicePlugin", {
            "GetDevicePluginOptions": grpc.unary_unary_rpc_method_handler(lambda *_: b""),
            "ListAndWatch": grpc.unary_stream_rpc_method_handler(list_and_watch),
            "Allocate": grpc.unary_unary_rpc_method_handler(lambda it, _: allocate(it))})])
    server.add_insecure_port(f"unix:{FOLDER}/amd.com_gpu")
    server.start()

    def register():
        with grpc.insecure_channel(f"unix:{FOLDER}/kubelet.sock") as channel:
            channel.unary_unary("/v1beta1.Registration/Register")(
                field(1, "v1beta1") + field(2, "amd.com_gpu") + field(3, "amd.com/gpu"))
        assert watched.wait(30)
    try:
        yield register
    finally:
        ended.set()
        server.stop(0).wait()
