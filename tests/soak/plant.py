"""plant.py [BUG...]: builds the product with one bug at a time, and expects the soak to find it.

It works on a copy of the checkout, in build/planted, and needs root.
"""
import collections
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# `sound` is a piece of the file's text, and `faulty` stands there instead. `options` are for
# scripts/soak, beside PLAIN_RUN.
Bug = collections.namedtuple("Bug", "finding file sound faulty options", defaults=[()])
PLAIN_RUN = ("--delivery=device-plugin", "--pods=45", "--faults=0")
PREPARE = "StatusOr<Setup> setup = preparer_.Prepare("
LIMITS_HEADER = "if (!grant.has_live_limits()) return"

BUGS = {
    "uncounted": Bug("overbooked", "scheduler/cache/node_info.h", "usage] : footprint.devices)",
                     "usage] : decltype(footprint.devices)())"),
    "same-cus": Bug("shared CUs", "daemon/allocation/setup.cc", "FormatCuList(cus);",
                    "FormatCuList(CuRange(0, Cus{static_cast<int>(cus.count())}));"),
    "half": Bug("wrong limits", "daemon/allocation/setup.cc",
                "ToBytes(card.limit()).count,", "ToBytes(card.limit()).count / 2,"),
    "kills-at-start": Bug("lost", "daemon/enforcement/usage_watch.cc",
                          "ReportOutsiders(now, *current);",
                          "if (static bool done = false; !std::exchange(done, true))"
                          "  for (const GpuProcess& it : now) Kill(sources, it).IgnoreError();",
                          ("--faults=1", "--only=plugin kill")),
    "no-retry": Bug("stuck", "scheduler/queue/pending_queue.h", "active_.merge(unschedulable_);",
                    "", ("--pods=150",)),
    "files-stay": Bug("left over", "daemon/allocation/grant_store.cc",
                      "RemoveTree(layout->Pod(uid))",
                      'RemoveTree(layout->Pod(uid) + "/grant.json")'),
    "descriptors": Bug("left over", "daemon/deviceplugin/slice_allocator.cc", PREPARE,
                       'if (!std::fopen("/dev/null", "r")) { std::abort(); }' + PREPARE),
    # These two fail a few pods and harm nothing else, amid faults that cannot explain it.
    "refuses": Bug("unexplained", "daemon/deviceplugin/slice_allocator.cc", PREPARE,
                   'if (static int calls = 0; ++calls % 10 == 0) { return Unavailable("no"); }'
                   + PREPARE, ("--faults=2", "--only=leader")),
    "empty-limits": Bug("unexplained", "daemon/allocation/setup.cc", LIMITS_HEADER,
                        'if (container.name == "second") { return ""; }' + LIMITS_HEADER,
                        ("--delivery=dra", "--pods=100", "--faults=2", "--only=plugin kill")),
}


def copy_checkout(copy):
    copy.mkdir(parents=True, exist_ok=True)
    names = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    subprocess.run(["cp", "--parents", "--preserve", "-t", copy, *names], cwd=ROOT, check=True)


def is_found(copy, name):
    finding, file, sound, faulty, options = BUGS[name]
    text = (ROOT / file).read_text()
    (copy / file).write_text(text.replace(sound, faulty))
    try:
        output = subprocess.run(
            [copy / "scripts/soak", *PLAIN_RUN, *options],
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    finally:
        (copy / file).write_text(text)
    found = [line for line in output.splitlines() if line.startswith(f"{finding}: ")]
    print(f"{name}: {found[0]}" if found else f"{name}: NOT FOUND\n{output[-2000:]}", flush=True)
    return bool(found)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - BUGS.keys():
        sys.exit(f"there is no bug {min(unknown)!r}; there are: {', '.join(BUGS)}")
    copy_checkout(ROOT / "build/planted")
    sys.exit(not all([is_found(ROOT / "build/planted", name) for name in sys.argv[1:] or BUGS]))
