/*
 * The device policy as a cgroup v2 eBPF program. It walks the rules from last to first, with the
 * kinds of access that no rule has granted yet in a register.
 */
#include "cgroup/devices.h"

#include <linux/bpf.h>
#include <sys/syscall.h>

#include "base/error.h"

static_assert((unsigned)OCI_DEVICE_MKNOD == BPF_DEVCG_ACC_MKNOD &&
                      (unsigned)OCI_DEVICE_READ == BPF_DEVCG_ACC_READ &&
                      (unsigned)OCI_DEVICE_WRITE == BPF_DEVCG_ACC_WRITE,
              "a rule's access bits are the kernel's");

enum reg {
	VERDICT,
	CONTEXT,
	TYPE,
	WANTED,
	MAJOR,
	MINOR
};

struct assembler {
	struct arena arena;
	LIST(struct bpf_insn) code;
};

static void emit(struct assembler *a, uint8_t code, enum reg target, enum reg source, size_t offset,
                 int32_t constant)
{
	*LIST_APPEND(&a->arena, a->code) =
		(struct bpf_insn){ code, target & 0xf, source & 0xf, (int16_t)offset, constant };
}

static void emit_load(struct assembler *a, enum reg target, size_t offset)
{
	emit(a, BPF_LDX | BPF_MEM | BPF_W, target, CONTEXT, offset, 0);
}

static void emit_compute(struct assembler *a, uint8_t operation, enum reg target, int32_t constant)
{
	emit(a, BPF_ALU64 | BPF_K | operation, target, 0, 0, constant);
}

/* Its destination, the next rule, is filled in afterwards. */
static void emit_skip_if(struct assembler *a, uint8_t test, enum reg subject, int32_t constant)
{
	emit(a, BPF_JMP | BPF_K | test, subject, 0, 0, constant);
}

static void emit_verdict(struct assembler *a, bool allow)
{
	emit_compute(a, BPF_MOV, VERDICT, allow);
	emit(a, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static void emit_rule(struct assembler *a, const struct device_rule *rule)
{
	const size_t start = a->code.count;

	emit_skip_if(a, BPF_JNE, TYPE,
	             rule->type == 'b' ? BPF_DEVCG_DEV_BLOCK : BPF_DEVCG_DEV_CHAR);
	if (rule->major != ANY_DEVICE)
		emit_skip_if(a, BPF_JNE, MAJOR, rule->major);
	if (rule->minor != ANY_DEVICE)
		emit_skip_if(a, BPF_JNE, MINOR, rule->minor);
	if (!rule->allow) {
		emit(a, BPF_ALU64 | BPF_MOV | BPF_X, VERDICT, WANTED, 0, 0);
		emit_compute(a, BPF_AND, VERDICT, (int32_t)rule->access);
		emit_skip_if(a, BPF_JEQ, VERDICT, 0);
	} else if (rule->access != OCI_DEVICE_ANY_ACCESS) {
		emit_compute(a, BPF_AND, WANTED, (int32_t)~rule->access);
		emit_skip_if(a, BPF_JNE, WANTED, 0);
	}
	emit_verdict(a, rule->allow);
	for (size_t i = start; i + 1 < a->code.count; i++)
		if (BPF_CLASS(a->code.items[i].code) == BPF_JMP)
			a->code.items[i].off = (int16_t)(a->code.count - i - 1);
}

static int load_program(const struct device_policy *policy)
{
	struct assembler a = {};
	union bpf_attr request = {};
	long program;

	emit_load(&a, TYPE, offsetof(struct bpf_cgroup_dev_ctx, access_type));
	emit_compute(&a, BPF_AND, TYPE, 0xffff);
	emit_load(&a, WANTED, offsetof(struct bpf_cgroup_dev_ctx, access_type));
	emit_compute(&a, BPF_RSH, WANTED, 16);
	emit_load(&a, MAJOR, offsetof(struct bpf_cgroup_dev_ctx, major));
	emit_load(&a, MINOR, offsetof(struct bpf_cgroup_dev_ctx, minor));
	for (size_t i = policy->rules.count; i-- > 0;)
		emit_rule(&a, &policy->rules.items[i]);
	emit_verdict(&a, policy->allow_by_default);

	memset(&request, 0, sizeof(request)); /* the kernel checks the bytes that it does not use */
	request.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
	request.insns = (uintptr_t)a.code.items;
	request.insn_cnt = (uint32_t)a.code.count;
	request.license = (uintptr_t)"Apache-2.0";
	program = syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
	if (program < 0)
		program = fail_errno("linux.resources.devices: load the eBPF program");
	arena_free(&a.arena);
	return (int)program;
}

int device_policy_attach(const struct device_policy *policy, struct hierarchy *hierarchy)
{
	autoclose int program = -1;
	union bpf_attr request;

	if (policy->allow_by_default && policy->rules.count == 0)
		return 0;
	TRY(hierarchy_open(hierarchy));
	program = load_program(policy);
	TRY(program);
	memset(&request, 0, sizeof(request));
	request.target_fd = (uint32_t)hierarchy->fd;
	request.attach_bpf_fd = (uint32_t)program;
	request.attach_type = BPF_CGROUP_DEVICE;
	request.attach_flags = BPF_F_ALLOW_MULTI; /* programs further down can only add limits */
	if (syscall(SYS_bpf, BPF_PROG_ATTACH, &request, sizeof(request)) < 0)
		return fail_errno("linux.resources.devices: attach the eBPF program to %s",
		                  hierarchy->path);
	return 0;
}
