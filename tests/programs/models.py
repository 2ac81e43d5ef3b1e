"""Llama models in the GGUF format whose weights are all zero, so that they take no disk space."""
import math
import struct

WIDTH, HEADS, HIDDEN, WORDS = 2048, 16, 8192, 256
LAYER_MIB = 128
ALIGNMENT = 32
F32, F16 = (0, 4), (1, 2)  # ggml's number for the type, and its size
UINT32, FLOAT32, STRING = 4, 6, 8  # GGUF's numbers for the types of settings


def text(words):
    return struct.pack("<Q", len(words)) + words.encode()


def setting(name, value):
    if isinstance(value, str):
        return text(name) + struct.pack("<I", STRING) + text(value)
    if isinstance(value, float):
        return text(name) + struct.pack("<If", FLOAT32, value)
    return text(name) + struct.pack("<II", UINT32, value)


def tensor_shapes(layers):
    shapes = {"token_embd": (WIDTH, WORDS), "output_norm": (WIDTH,), "output": (WIDTH, WORDS)}
    for layer in range(layers):
        parts = {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,), "ffn_down": (HIDDEN, WIDTH),
                 "ffn_gate": (WIDTH, HIDDEN), "ffn_up": (WIDTH, HIDDEN),
                 **{f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}}
        shapes.update({f"blk.{layer}.{name}": shape for name, shape in parts.items()})
    return shapes


def write_model(path, mib):
    layers = mib // LAYER_MIB
    settings = {
        "general.architecture": "llama", "tokenizer.ggml.model": "no_vocab",
        "llama.vocab_size": WORDS, "llama.context_length": 512, "llama.block_count": layers,
        "llama.embedding_length": WIDTH, "llama.feed_forward_length": HIDDEN,
        "llama.attention.head_count": HEADS, "llama.attention.layer_norm_rms_epsilon": 1e-5}
    shapes = tensor_shapes(layers)
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(settings))
    header += b"".join(setting(name, value) for name, value in settings.items())
    offset = 0
    for name, shape in shapes.items():
        kind, size = F32 if len(shape) == 1 else F16
        header += text(f"{name}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, offset)
        offset += size * math.prod(shape)
    with open(path, "wb") as file:
        file.write(header)
        file.truncate(math.ceil(len(header) / ALIGNMENT) * ALIGNMENT + offset)
