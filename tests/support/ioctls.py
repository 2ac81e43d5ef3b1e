"""The driver's requests, for scripts that run in a simulation. Sizes are in MiB."""
import ctypes
import fcntl
import os
import socket
import struct

GPU_ID = 1000
LIBC = ctypes.CDLL(None)
kfd = os.open("/dev/kfd", os.O_RDWR)


def request(fd, kind, number, layout, *fields):
    argument = bytearray(struct.pack(layout, *fields))
    fcntl.ioctl(fd, 3 << 30 | len(argument) << 16 | ord(kind) << 8 | number, argument)
    return struct.unpack(layout, argument)


def open_drm():
    return os.open("/dev/dri/renderD128", os.O_RDWR)


def kfd_allocate(mib):
    return request(kfd, "K", 0x16, "4Q2I", 0, mib << 20, 0, 0, GPU_ID, 0x80000001)[2]


def kfd_free(handle):
    request(kfd, "K", 0x17, "Q", handle)


def kfd_export(handle):
    return request(kfd, "K", 0x24, "QIi", handle, 0, 0)[2]


def kfd_import(dmabuf):
    return request(kfd, "K", 0x1d, "2Q2I", 0, 0, GPU_ID, dmabuf)[1]


def ipc_export(handle):
    return request(kfd, "K", 0x81, "Q16s2I", handle, b"", GPU_ID, 0)[1]


def ipc_import(token):
    return request(kfd, "K", 0x80, "3Q16s2I", 0, 0, 0, token, GPU_ID, 0)[0]


def gem_allocate(drm, mib, domain=4):
    return request(drm, "d", 0x40, "4Q", mib << 20, 4096, domain, 0)[0] & 0xffffffff


def gem_close(drm, handle):
    request(drm, "d", 0x09, "2I", handle, 0)


def gem_export(drm, handle):
    return request(drm, "d", 0x2d, "2Ii", handle, 0, 0)[2]


def gem_import(drm, dmabuf):
    return request(drm, "d", 0x2e, "2Ii", 0, 0, dmabuf)[0]


def query(drm, number, words):
    answer = (ctypes.c_uint64 * words)()
    request(drm, "d", 0x45, "Q2I2Q", ctypes.addressof(answer), 8 * words, number, 0, 0)
    return [value >> 20 for value in answer]


def charged():
    """What the hook counts, as the container's next process sees it."""
    return int(os.popen("cat /sys/class/drm/renderD128/device/mem_info_vram_used").read()) >> 20


class Importer:
    """Another process, which imports the descriptors that it is sent, until it is told to stop."""

    def __init__(self):
        self.socket, theirs = socket.socketpair()
        self.pid = os.fork()
        if self.pid == 0:
            self.socket.close()
            self.serve(theirs)

    @staticmethod
    def serve(orders):
        drm = open_drm()
        while (order := socket.recv_fds(orders, 1, 1))[0]:
            for dmabuf in order[1]:
                handle = gem_import(drm, dmabuf)
                os.close(dmabuf)
            if not order[1]:
                gem_close(drm, handle)
            orders.send(b".")
        os._exit(0)

    def send(self, dmabuf):
        socket.send_fds(self.socket, [b"."], [dmabuf])
        self.socket.recv(1)

    def let_go(self):
        self.socket.send(b".")
        self.socket.recv(1)

    def kill(self):
        os.kill(self.pid, 9)
        os.waitpid(self.pid, 0)
