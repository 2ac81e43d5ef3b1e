"""The folder rule of docs/architecture.md."""
import re
from collections import Counter

from paths import ROOT

# A folder includes only folders on earlier rows.
ROWS = [
    ["base"],
    ["model"],
    ["policy", "hardware", "kube", "http"],
    ["coordinator", "partition", "health"],
    ["daemon", "cli"],
]
APART = ["hook", "sim", "probe", "proto"]
EXCEPTIONS = {"daemon": ("proto/", "hook/libamvgpu/formats.h"), "health": ("proto/",)}

# These folders decide, and do no I/O.
PURE = ["model", "policy"]
PURE_HEADERS = {"base/status.h", "base/text.h", "base/collections.h"}
IO_HEADERS = r"<(sys/.*|unistd\.h|fcntl\.h|fstream|iostream|cstdio|filesystem|thread)>"
# These stay in adapters' .cc files.
LIBRARY_HEADERS = r"[<\"](grpcpp|proto|curl|event2|openssl|spdlog|yaml-cpp|CLI|amdgpu)[/.]"


def may_include(folder, header):
    target = header.split("/")[0]
    if folder in PURE and target == "base":
        return header in PURE_HEADERS
    if target == folder or header.startswith(EXCEPTIONS.get(folder, ())):
        return True
    row = {name: number for number, names in enumerate(ROWS) for name in names}
    return folder in row and target in row and row[target] < row[folder]


def violations(path, text):
    folder = path.split("/")[0]
    for include in re.findall(r'^#include ([<"].*[>"])', text, re.MULTILINE):
        if (include.startswith('"') and not may_include(folder, include.strip('"'))
                or folder in PURE and re.match(IO_HEADERS, include)
                or path.endswith(".h") and folder != "proto"
                and re.match(LIBRARY_HEADERS, include)):
            yield f"{path} includes {include}"


def product_sources():
    folders = [path for path in ROOT.iterdir() if path.name not in ("build", "tests", "bench")]
    return [path.relative_to(ROOT) for folder in folders for pattern in ("*.cc", "*.h")
            for path in folder.rglob(pattern)]


def test_every_source_folder_has_its_place():
    assert {path.parts[0] for path in product_sources()} <= set(sum(ROWS, APART))


def test_includes_point_only_downwards():
    found = [violation for path in product_sources()
             for violation in violations(str(path), (ROOT / path).read_text())]
    assert found == []


def test_the_rule_catches_each_kind_of_breach():
    for path, include in [("model/a.cc", '"kube/client.h"'), ("kube/a.cc", '"http/server.h"'),
                          ("sim/a.cc", '"base/text.h"'), ("hook/a.cc", '"model/gpu.h"'),
                          ("daemon/a.cc", '"hook/libamvgpu/process.h"'),
                          ("policy/a.cc", '"base/files.h"'), ("model/a.cc", "<unistd.h>"),
                          ("kube/a.h", "<curl/curl.h>")]:
        assert list(violations(path, f"#include {include}\n")), (path, include)


def test_no_two_headers_of_one_program_define_the_same_type():
    """The linker would silently mix their inline functions."""
    names = Counter()
    for path in product_sources():
        text = (ROOT / path).read_text()
        if path.suffix == ".h" and path.parts[0] not in APART:
            space = re.findall(r"^namespace (amvgpu\S*) {", text, re.MULTILINE)[:1]
            names.update((*space, name) for name in re.findall(
                r"^(?:class|struct) (\w+) [^;\n]*{", text, re.MULTILINE))
    assert len(names) > 100 and [name for name, count in names.items() if count > 1] == []
