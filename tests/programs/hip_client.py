"""hip_client.py STEP...: takes steps as tests/probe does, and prints a line for each.

It loads whichever HIP the system has, so it needs no compiler and no particular release.
"""
import signal
import sys
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_void_p, create_string_buffer

hip = CDLL("libamdhip64.so")
hip.hipGetErrorName.restype = c_char_p

KERNEL = b'extern "C" __global__ void nothing() {}'
THREADS = 256
memory, stream, function = c_void_p(), c_void_p(), c_void_p()


class HipError(Exception):
    pass


def check(error):
    if error:
        raise HipError(hip.hipGetErrorName(error).decode())


def size(mib):
    return c_size_t(mib << 20)


def device_property(offset, kind):
    """The name's R0600 fixes the layout of hipDeviceProp_t."""
    device, properties = c_int(), create_string_buffer(4096)
    check(hip.hipGetDevice(byref(device)))
    check(hip.hipGetDevicePropertiesR0600(properties, device))
    return kind.from_buffer(properties, offset).value


def version():
    number = c_int()
    check(hip.hipRuntimeGetVersion(byref(number)))
    return number.value


def info():
    free, total = c_size_t(), c_size_t()
    check(hip.hipMemGetInfo(byref(free), byref(total)))
    return f"{free.value >> 20}/{total.value >> 20}"


def vmm(mib):
    pinned_on_device_0 = (c_int * 16)(1, 0, 1, 0)
    check(hip.hipMemCreate(byref(c_void_p()), size(mib), pinned_on_device_0, c_size_t(0)))


def managed(mib):
    check(hip.hipMallocManaged(byref(memory), size(mib), 1))
    check(hip.hipMemPrefetchAsync(memory, size(mib), 0, stream))
    check(hip.hipStreamSynchronize(stream))


def compile_kernel():
    """Returns how many of its blocks fit on one multiprocessor."""
    rtc = CDLL("libhiprtc.so")
    program, length, module, blocks = c_void_p(), c_size_t(), c_void_p(), c_int()
    assert rtc.hiprtcCreateProgram(byref(program), KERNEL, b"nothing.hip", 0, None, None) == 0
    assert rtc.hiprtcCompileProgram(program, 0, None) == 0
    assert rtc.hiprtcGetCodeSize(program, byref(length)) == 0
    code = create_string_buffer(length.value)
    assert rtc.hiprtcGetCode(program, code) == 0
    check(hip.hipModuleLoadData(byref(module), code))
    check(hip.hipModuleGetFunction(byref(function), module, b"nothing"))
    check(hip.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        byref(blocks), function, THREADS, c_size_t(0)))
    return blocks.value


def hold():
    print("hold: ok", flush=True)
    signal.pause()


STEPS = {
    "version": version,
    "device": lambda index: check(hip.hipSetDevice(index)),
    "total": lambda: device_property(288, c_size_t) >> 20,
    "multiprocessors": lambda: device_property(388, c_int),
    "info": info,
    "malloc": lambda mib: check(hip.hipMalloc(byref(memory), size(mib))),
    "async": lambda mib: check(hip.hipMallocAsync(byref(memory), size(mib), stream)),
    "vmm": vmm,
    "managed": managed,
    "stream": lambda: check(hip.hipStreamCreate(byref(stream))),
    "compile": compile_kernel,
    "cooperative": lambda blocks: check(hip.hipModuleLaunchCooperativeKernel(
        function, blocks, 1, 1, THREADS, 1, 1, 0, stream, None)),
    "hold": hold,
}

for step in sys.argv[1:]:
    name, *number = step.split("=")
    try:
        result = STEPS[name](*map(int, number))
    except HipError as error:
        result = error
    print(f"{step}: {'ok' if result is None else result}", flush=True)
