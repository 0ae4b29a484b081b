# Edits of config.json that the filters given to `configure` can use.

def script($text): .process.args = ["sh", "-ec", $text];

def user($uid; $gid): .process.user += {uid: $uid, gid: $gid};

# grant(["KILL"]) adds to the bounding, effective and permitted sets.
def grant($names): .process.capabilities["bounding", "effective", "permitted"] += ($names | map("CAP_" + .));

def without_namespace($type): .linux.namespaces |= map(select(.type != $type));
def namespace($type): without_namespace($type) | .linux.namespaces += [{type: $type}];
def namespace($type; $path): without_namespace($type) | .linux.namespaces += [{type: $type, path: $path}];

def mapping($host): [{containerID: 0, hostID: $host, size: 65536}];
def user_namespace($host): namespace("user") | .linux["uidMappings", "gidMappings"] = mapping($host);

def mount($type; $source; $destination; $options):
	.mounts += [{destination: $destination, type: $type, source: $source, options: $options}];
def bind($source; $destination; $options): mount("bind"; $source; $destination; $options);
def bind($source; $destination): bind($source; $destination; ["bind"]);
def tmpfs($destination; $options): mount("tmpfs"; "tmpfs"; $destination; $options);

def hook($kind; $text): .hooks[$kind] += [{path: "/bin/sh", args: ["sh", "-ec", $text]}];

# Allow every system call but for the rules.
def seccomp($rules): .linux.seccomp = {defaultAction: "SCMP_ACT_ALLOW", syscalls: $rules};
