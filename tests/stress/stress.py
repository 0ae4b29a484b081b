#!/usr/bin/python3 -IS
"""Runs many containers while killing their parts at random, and then some bombs under limits.

It fails if an exit status is wrong, or if the host is not as it was. Run it as tests/stress/run does.
"""

import argparse
import concurrent.futures
import copy
import glob
import json
import os
import pathlib
import random
import signal
import subprocess
import sys
import time

TESTS = pathlib.Path(__file__).resolve().parent.parent
WORK = pathlib.Path("/run/stress")
PATIENCE_S = 300
KILLED = 128 + signal.SIGKILL


class Box:
    """One container's bundle, and the verbs on it."""

    template = json.loads((TESTS / "bats/support/config.json").read_text())

    def __init__(self, runtime, name, script, resources=None, gateway=False):
        self.runtime, self.name, self.bundle = runtime, name, WORK / name
        config = copy.deepcopy(self.template)
        config["root"] = {"path": str(WORK / "rootfs"), "readonly": True}
        config["process"]["args"] = ["sh", "-c", script]
        config["mounts"].append({"destination": "/tmp", "type": "tmpfs"})
        config["linux"]["cgroupsPath"] = f"/stress-{name}"
        config["linux"]["resources"].update(resources or {})
        if gateway:
            config["annotations"] = {"agentbox.net.allow": "stress.test"}
        self.bundle.mkdir()
        (self.bundle / "config.json").write_text(json.dumps(config))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run([*self.runtime, "delete", "--force", self.name], check=True, timeout=PATIENCE_S)
        for file in self.bundle.iterdir():
            file.unlink()
        self.bundle.rmdir()

    def run(self):
        return subprocess.Popen(
            [*self.runtime, "run", "--bundle", self.bundle, self.name],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def record(self):
        return json.loads((WORK / "state" / self.name / "state.json").read_text())


def expect(runner, *statuses):
    output = runner.communicate(timeout=PATIENCE_S)[0]
    if runner.returncode not in statuses:
        raise AssertionError(f"status {runner.returncode} is not in {statuses}: {output[-500:]}")
    return output


def exits(runtime, name, rng, _):
    status = rng.randrange(256)
    with Box(runtime, name, f"exit {status}", gateway=rng.random() < 0.1) as box:
        expect(box.run(), status)


def loses_its_runtime(runtime, name, rng, usual_s):
    with Box(runtime, name, "exit 7", gateway=rng.random() < 0.1) as box, box.run() as runner:
        time.sleep(rng.random() * usual_s)
        runner.kill()
        assert runner.wait(PATIENCE_S) in (7, -signal.SIGKILL), runner.returncode


def loses_a_process(choose, statuses, **settings):
    def lifecycle(runtime, name, rng, usual_s):
        with Box(runtime, name, "echo ready; exec sleep 1000", **settings) as box:
            runner = box.run()
            assert (line := runner.stdout.readline()) == b"ready\n", line
            time.sleep(rng.random() * usual_s / 4)
            os.kill(choose(box.record()), signal.SIGKILL)
            expect(runner, *statuses)

    return lifecycle


def sibling(name):
    return lambda record: next(each["pid"] for each in record["siblings"] if each["name"] == name)


def gateway_of(record):
    monitor = sibling("monitor")(record)
    return int(pathlib.Path(f"/proc/{monitor}/task/{monitor}/children").read_text().split()[0])


def lifecycles(in_vm):
    """Each as often as it is listed."""
    return [
        *[exits] * 4,
        *[loses_its_runtime] * 4,
        *[loses_a_process(lambda record: record["pid"], [KILLED])] * 2,
        loses_a_process(gateway_of, [KILLED], gateway=True),
        loses_a_process(sibling("monitor"), [KILLED], gateway=True),
        *[loses_a_process(sibling("vmm"), [255])] * (2 * in_vm),
    ]


def set_off_bombs(runtime):
    limits = {"memory": {"limit": 32 << 20, "swap": 32 << 20}, "pids": {"limit": 32}}
    for name, script, statuses in [
        ("fork", "(bomb() { bomb | bomb & }; bomb) 2>/dev/null & exec sleep 3", [0]),
        ("memory", "exec dd if=/dev/zero of=/dev/null bs=1G count=1", [KILLED]),
        ("disk", "exec dd if=/dev/zero of=/tmp/fill bs=1M count=1024", [KILLED]),
    ]:
        with Box(runtime, name, script, limits) as box:
            expect(box.run(), *statuses)
    with Box(runtime, "output", "exec yes", limits) as box:
        runner = box.run()
        assert len(runner.stdout.read(16 << 20)) == 16 << 20
        subprocess.run([*runtime, "kill", box.name, "KILL"], check=True)
        expect(runner, KILLED)


def survey():
    def lines(path):
        return pathlib.Path(path).read_text().splitlines()

    def command_line(path):
        try:
            return pathlib.Path(path).read_bytes()
        except OSError:
            return b""

    return {
        "processes": sorted(filter(None, map(command_line, glob.glob("/proc/[0-9]*/cmdline")))),
        "cgroups": sorted(path for path, _, _ in os.walk("/sys/fs/cgroup")),
        "mounts": lines("/proc/self/mountinfo"),
        "interfaces": sorted(line.split(":")[0] for line in lines("/proc/self/net/dev")),
        "keyrings": [line for line in lines("/proc/keys") if "_ses.box" in line],
        "state": glob.glob(str(WORK / "state/*")),
    }


def leftovers(before):
    """The kernel frees some things late, so it gets a moment."""
    deadline = time.monotonic() + 10
    while (after := survey()) != before and time.monotonic() < deadline:
        time.sleep(0.2)
    return [f"{kind} changed: {set(after[kind]) ^ set(before[kind])}"
            for kind in before if after[kind] != before[kind]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("program")
    options = parser.parse_args()
    runtime = [options.program, "--root", WORK / "state"]
    choices = lifecycles(options.program.endswith("-vm"))

    def live(number, usual_s):
        rng = random.Random(f"{options.seed} {number}")
        try:
            rng.choice(choices)(runtime, f"box{number}", rng, usual_s)
        except (AssertionError, OSError, subprocess.SubprocessError) as error:
            return f"lifecycle {number}: {error!r}"
        return None

    WORK.mkdir()
    subprocess.run([TESTS / "lab/rootfs.sh", "busybox", WORK / "rootfs"], check=True)
    before = survey()
    for _ in range(2):  # the first fills the caches
        began = time.monotonic()
        with Box(runtime, "usual", "true") as box:
            expect(box.run(), 0)
    usual_s = (time.monotonic() - began) * options.jobs / 2
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(live, range(options.count), [usual_s] * options.count)
        faults = list(filter(None, results))
    set_off_bombs(runtime)
    faults += leftovers(before)
    print(*faults[:20], f"{options.count} lifecycles and 4 bombs, {len(faults)} faults", sep="\n")
    sys.exit(1 if faults else 0)


main()
