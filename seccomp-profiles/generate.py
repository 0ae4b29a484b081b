#!/usr/bin/env python3
"""generate.py DIRECTORY: write default.json, agent.json and offline.json there.

Each file is both an OCI linux.seccomp object and a Docker or podman profile.

libseccomp has no rule order: a rule without conditions discards the call's other rules, and which
of two overlapping rules wins is undefined. So "all but these values" is spelt as rules that do not
overlap. They compare masked bits, because a filter sees 64 bits of an argument of which the kernel
may use 32, and "not equal" would pass a forbidden value with an upper bit set.
"""

import json
import re
import sys
from pathlib import Path

# Linux's numbers on x86 and Arm, whatever system runs this script.
EPERM, ENOSYS, EAFNOSUPPORT = 1, 38, 97
AF_UNIX, AF_INET, AF_INET6, AF_NETLINK, AF_ALG, AF_VSOCK = 1, 2, 10, 16, 38, 40
NETLINK_ROUTE = 0
TIOCSTI, TIOCLINUX = 0x5412, 0x541C
CLONE_NEW_ANY = 0x7E020080

ALLOW = {"action": "SCMP_ACT_ALLOW"}
REFUSE = {"action": "SCMP_ACT_ERRNO", "errnoRet": EPERM}
ABSENT = {"action": "SCMP_ACT_ERRNO", "errnoRet": ENOSYS}
NO_FAMILY = {"action": "SCMP_ACT_ERRNO", "errnoRet": EAFNOSUPPORT}
VERDICTS = {"allow": ALLOW, "refuse": REFUSE, "absent": ABSENT}

SOCKET_CALLS = ["socket", "socketpair"]
FAMILY_BITS = 0xFF  # the kernel itself refuses a family that needs more


def rule(names, verdict, *conditions):
    return {"names": names, **verdict, **({"args": conditions} if conditions else {})}


def masked(index, mask, value):
    return {"index": index, "value": mask, "valueTwo": value, "op": "SCMP_CMP_MASKED_EQ"}


def complement(values, bits, mask=0, prefix=0):
    """Yield disjoint (mask, value) patterns that match whatever differs in `bits` from `values`."""
    if not any(value & mask == prefix for value in values):
        yield mask, prefix
    elif mask != bits:
        bit = 1 << (bits & ~mask).bit_length() - 1
        yield from complement(values, bits, mask | bit, prefix)
        yield from complement(values, bits, mask | bit, prefix | bit)


def among(names, verdict, index, bits, values):
    return [rule(names, verdict, masked(index, bits, value)) for value in values]


def except_for(names, verdict, index, bits, values):
    return [rule(names, verdict, masked(index, *pattern)) for pattern in complement(values, bits)]


def listed_calls(column):
    """One rule for each verdict in that column of syscalls.txt."""
    names = {verdict: [] for verdict in VERDICTS}
    for line in Path(__file__).with_name("syscalls.txt").read_text().splitlines():
        if heading := re.match(r"\[(\w+) (\w+)\]", line):
            group = names[heading.groups()[column]]
        elif line and not line.startswith("#"):
            group += line.split()
    return [rule(sorted(names[verdict]), VERDICTS[verdict]) for verdict in VERDICTS]


def no_terminal_injection():
    requests = (1, 0xFFFFFFFF, [TIOCSTI, TIOCLINUX])
    return among(["ioctl"], REFUSE, *requests) + except_for(["ioctl"], ALLOW, *requests)


def no_new_namespaces():
    calls, flags = ["clone", "unshare"], (0, CLONE_NEW_ANY, [0])
    return among(calls, ALLOW, *flags) + except_for(calls, REFUSE, *flags)


def sockets_except(families):
    # socketcall keeps the family in memory, and libseccomp opens it for any family once one is
    # allowed. The rule that closes it comes first, so that the later ones do not conflict there,
    # and has an errno that is no engine's default, since runtimes drop a rule that equals that.
    return [
        rule(["socketcall"], NO_FAMILY),
        *among(SOCKET_CALLS, NO_FAMILY, 0, FAMILY_BITS, families),
        *except_for(SOCKET_CALLS, ALLOW, 0, FAMILY_BITS, families),
    ]


def sockets_only(families):
    """Also routing netlink, through which libc lists the interfaces."""
    netlink = masked(0, FAMILY_BITS, AF_NETLINK)
    protocol = {"index": 2, "value": NETLINK_ROUTE}
    return [
        *among(SOCKET_CALLS, ALLOW, 0, FAMILY_BITS, families),
        rule(SOCKET_CALLS, ALLOW, netlink, {**protocol, "op": "SCMP_CMP_EQ"}),
        rule(SOCKET_CALLS, NO_FAMILY, netlink, {**protocol, "op": "SCMP_CMP_NE"}),
        *except_for(SOCKET_CALLS, NO_FAMILY, 0, FAMILY_BITS, [*families, AF_NETLINK]),
    ]


def profile(architectures, rules):
    return {
        "defaultAction": ABSENT["action"],
        "defaultErrnoRet": ABSENT["errnoRet"],
        "architectures": [f"SCMP_ARCH_{name}" for name in architectures],
        "syscalls": rules + no_terminal_injection(),
    }


def ordinary():
    rules = listed_calls(0) + [rule(["clone", "unshare"], ALLOW)]
    return profile(["X86_64", "X86", "AARCH64", "ARM"], rules + sockets_except([AF_ALG, AF_VSOCK]))


def strict(families):
    rules = listed_calls(1) + no_new_namespaces()
    return profile(["X86_64", "AARCH64"], rules + sockets_only(families))


def render(document):
    """A line for each name in a plain rule, and for each rule with conditions: diffs stay small."""
    head = json.dumps({**document, "syscalls": "@"}, indent="\t")
    rules = [json.dumps(r, indent=None if "args" in r else "\t") for r in document["syscalls"]]
    body = ("\n" + ",\n".join(rules)).replace("\n", "\n\t\t")
    return head.replace('"@"', f"[{body}\n\t]") + "\n"


def main():
    if len(sys.argv) != 2:
        sys.exit("usage: generate.py DIRECTORY")
    profiles = {
        "default": ordinary(),
        "agent": strict([AF_UNIX, AF_INET, AF_INET6]),
        "offline": strict([AF_UNIX]),
    }
    for name, document in profiles.items():
        Path(sys.argv[1], f"{name}.json").write_text(render(document))


if __name__ == "__main__":
    main()
