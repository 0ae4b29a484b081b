# Turns the output of `agentbox spec` into what Docker sends for
# `docker run --memory 512m --cpus 1 --pids-limit 128 IMAGE`, less its network hook.
def bind($path): {destination: $path, type: "bind", source: ($work + $path), options: ["rbind", "rprivate"]};
def device($major; $minor): {allow: true, type: "c", major: $major, minor: $minor, access: "rwm"};

(["CHOWN", "DAC_OVERRIDE", "FSETID", "FOWNER", "MKNOD", "NET_RAW", "SETGID", "SETUID", "SETFCAP",
  "SETPCAP", "NET_BIND_SERVICE", "SYS_CHROOT", "KILL", "AUDIT_WRITE"] | map("CAP_" + .)) as $caps
| .ociVersion = "1.0.2"
| .root = {path: ($work + "/rootfs")}
| .process = {
    args: $ARGS.positional, cwd: "/", env: ["PATH=/bin", "HOSTNAME=bench"], oomScoreAdj: 0,
    user: {uid: 0, gid: 0, additionalGids: [0]},
    capabilities: {bounding: $caps, effective: $caps, permitted: $caps}
  }
| .mounts += [bind("/etc/resolv.conf", "/etc/hostname", "/etc/hosts")]
| .linux.sysctl = {"net.ipv4.ip_unprivileged_port_start": "0", "net.ipv4.ping_group_range": "0 2147483647"}
| .linux.resources = {
    devices: [{allow: false, access: "rwm"}, device(1; 5, 3, 9, 8), device(5; 0, 1)],
    memory: {limit: 536870912, swap: 1073741824},
    cpu: {quota: 100000, period: 100000},
    pids: {limit: 128}
  }
| if $profile != [] then .linux.seccomp = $profile[0] else . end
