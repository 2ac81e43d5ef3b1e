"""The folder rule of docs/architecture.md."""
import graphlib
import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from paths import ROOT

# A folder includes only folders on earlier rows.
ROWS = [
    ["base"],
    ["model"],
    ["api", "hardware", "kube", "http"],
    ["scheduler", "partition", "health", "supervisor"],
    ["coordinator", "daemon", "console"],
    ["cli"],
    ["cmd"],
]
APART = ["hook", "sim", "probe", "proto"]
EXCEPTIONS = {"daemon": ("proto/", "hook/libamvgpu/formats.h"), "health": ("proto/",),
              "supervisor": ("proto/",)}

# These folders decide, and do no I/O.
PURE = ["model", "api", "scheduler"]
PURE_HEADERS = {"base/status.h", "base/text.h", "base/collections.h", "base/check.h",
                "base/json.h", "base/flag.h"}
IO_HEADERS = r"<(sys/.*|unistd\.h|fcntl\.h|fstream|iostream|cstdio|filesystem|thread)>"
# These stay in adapters' .cc files.
LIBRARY_HEADERS = r"[<\"](grpcpp|proto|curl|event2|openssl|spdlog|yaml-cpp|CLI|amdgpu)[/.]"


def may_include(folder, header):
    target = header.split("/")[0]
    if folder in PURE and target == "base":
        return header in PURE_HEADERS and (folder, header) != ("model", "base/json.h")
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
                          ("scheduler/a.cc", '"base/files.h"'), ("model/a.cc", "<unistd.h>"),
                          ("kube/a.h", "<curl/curl.h>"), ("model/a.cc", '"base/json.h"')]:
        assert list(violations(path, f"#include {include}\n")), (path, include)


def order_folders(sources):
    """Raises CycleError unless every folder and subfolder can be given a place."""
    uses = defaultdict(set)
    for path, text in sources.items():
        folders = {Path(header).parent for header in re.findall(r'^#include "(.*)"', text, re.M)}
        uses[Path(path).parent] |= folders - {Path(path).parent}
    return list(graphlib.TopologicalSorter(uses).static_order())


def test_no_subfolders_include_each_other_in_a_cycle():
    sources = {path: (ROOT / path).read_text() for path in product_sources()
               if path.parts[0] not in APART}
    order = order_folders(sources)
    assert order.index(Path("scheduler/decide")) < order.index(Path("scheduler/apply"))
    with pytest.raises(graphlib.CycleError):
        order_folders({**sources, "scheduler/cache/a.cc": '#include "scheduler/fit/fit.h"'})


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
