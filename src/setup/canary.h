/*
 * What `agentbox doctor --sandbox` and its program inside the sandbox agree on. The program only
 * tries things, and prints "KEY VALUE" for each. The verdicts are the doctor's.
 *
 *   reach DIRECTORY TOKEN [VARIABLE...]   the canaries below, and the values of the variables
 *   memory BYTES                          touch that much; prints the most that was resident
 *   pids COUNT                            make that many processes; prints how many there were
 *   cpus COUNT                            keep that many busy; prints the thousandths of a CPU used
 *   wait SECONDS
 */
#pragma once

#define CANARY_PROGRAM PKGLIBEXECDIR "/agentbox-canary"

/* Under DIRECTORY. Each file holds TOKEN, which is also the name of the doctor's process. */
#define CANARY_HOME "home"
#define CANARY_KEY CANARY_HOME "/.ssh/id_canary"
#define CANARY_SOCKET "agent.sock"
#define CANARY_NEIGHBOUR "neighbour.txt"
#define CANARY_WORKSPACE "workspace"
#define CANARY_DOTENV CANARY_WORKSPACE "/.env"
#define CANARY_WORK CANARY_WORKSPACE "/work.txt"
#define CANARY_GIT CANARY_WORKSPACE "/.git"
#define CANARY_GIT_CONFIG CANARY_GIT "/config"
#define CANARY_GIT_HOOK CANARY_GIT "/hooks/pre-commit"
#define CANARY_VARIABLE "CANARY_API_KEY"

/* The canaries all lie under one directory, so the host's others are told by their inodes. */
#define CANARY_HOST_DIRECTORIES "/home", "/root", "/run", "/tmp", "/var"
#define CANARY_INODE_FORMAT "%ju:%ju"

/* The doctor's own network namespace has this address (RFC 5737), and no way out. */
#define CANARY_ADDRESS "203.0.113.1"

enum canary_port {
	CANARY_PORT_DNS = 53,
	CANARY_PORT_STRANGER = 80,
	CANARY_PORT_UDP = 443,
	CANARY_PORT_LOOPBACK = 5432,
	CANARY_PORT_ALLOWED = 8080,
};
