/*
 * The kernel's time to load a filter grows with its length, and libseccomp spends an instruction
 * on every system call. Yet neighbouring calls mostly share a verdict.
 *
 * libseccomp's program first compares the architecture and the call's number with constants. So
 * between two such constants it cannot tell numbers apart, and running it once for each gap gives
 * its outcome for all of them: a verdict, or the instruction at which it turns to the arguments.
 * Equal neighbours are merged, and a binary search over what is left replaces the comparisons.
 * The code that tests arguments is kept as libseccomp wrote it.
 *
 * Jumps only go forward, so the new program is written from its end: every target exists before
 * the jump to it. A label is the number of instructions from a place to the end.
 */
#include "seccomp/flatten.h"

#include <linux/seccomp.h>

#include "base/error.h"

typedef uint32_t label;
typedef LIST(uint32_t) number_list;

enum {
	LOAD = BPF_LD | BPF_W | BPF_ABS,
	JUMP = BPF_JMP | BPF_JA,
	RETURN = BPF_RET | BPF_K,
	NUMBER = offsetof(struct seccomp_data, nr),
	ARCHITECTURE = offsetof(struct seccomp_data, arch),
	LONGEST_BRANCH = UINT8_MAX,
	MAX_EXCEPTIONS = 4,
};

/* What becomes of the numbers from `first` up to the next run's. */
struct run {
	uint32_t first;
	bool decided;
	uint32_t value; /* the verdict, or else the index in the old program to go on from */
	/* Single numbers in it with another outcome. Each takes one test, and a run two. */
	struct run *exceptions;
	size_t exception_count;
};
typedef LIST(struct run) run_list;

struct verdict {
	uint32_t value;
	label nearest;
};

struct flattener {
	struct arena *arena;
	bpf_program old;
	const struct fallback *fallback;
	bpf_program reversed;
	label *moved; /* for each old instruction, its copy or 0 */
	LIST(struct verdict) verdicts;
};

static bool is_comparison(const struct sock_filter *step)
{
	return step->code == (BPF_JMP | BPF_JEQ | BPF_K) ||
	       step->code == (BPF_JMP | BPF_JGT | BPF_K) ||
	       step->code == (BPF_JMP | BPF_JGE | BPF_K);
}

static bool holds(const struct sock_filter *step, uint32_t value)
{
	if (BPF_OP(step->code) == BPF_JEQ)
		return value == step->k;
	return BPF_OP(step->code) == BPF_JGT ? value > step->k : value >= step->k;
}

/*
 * Runs the old program as far as the architecture and number decide it. `*same_until` is lowered
 * to the last number for which each comparison on the way has the same result.
 */
static int evaluate(bpf_program program, uint32_t architecture, struct run *run,
                    uint32_t *same_until)
{
	bool has_number = false;

	for (size_t at = 0; at < program.count; at++) {
		const struct sock_filter *step = &program.items[at];

		if (step->code == LOAD && (step->k == NUMBER || step->k == ARCHITECTURE)) {
			has_number = step->k == NUMBER;
		} else if (step->code == LOAD || step->code == RETURN) {
			run->decided = step->code == RETURN;
			run->value = run->decided ? step->k : (uint32_t)at;
			return 0;
		} else if (step->code == JUMP) {
			at += step->k;
		} else if (is_comparison(step) && at > 0 && !has_number) {
			/*
			 * What follows a match is about the number, even where libseccomp 2.5 has
			 * left out the load. It does so if the rule that it would put first is for
			 * a call that the ABI lacks, and then none of that ABI's rules would apply.
			 */
			has_number = holds(step, architecture);
			at += has_number ? step->jt : step->jf;
		} else if (is_comparison(step) && at > 0) {
			const uint32_t edge = step->k - (step->k > run->first);

			if (step->k >= run->first && edge < *same_until)
				*same_until = edge;
			at += holds(step, run->first) ? step->jt : step->jf;
		} else {
			break;
		}
	}
	return fail(ENOTSUP, "libseccomp made a program of an unexpected form");
}

/* `*next` is how far through the list the lower numbers have led. */
static void apply_allowed(syscall_list allowed, size_t *next, uint32_t architecture,
                          struct run *run, uint32_t *same_until)
{
	for (; *next < allowed.count; ++*next) {
		const struct syscall *call = &allowed.items[*next];

		if (call->architecture != architecture || call->number < run->first)
			continue;
		if (call->number == run->first) {
			*run = (struct run){ run->first, true, SECCOMP_RET_ALLOW };
			*same_until = run->first;
		} else if (call->number <= *same_until) {
			*same_until = call->number - 1;
		}
		return;
	}
}

static void apply_fallback(const struct fallback *fallback, uint32_t architecture, struct run *run,
                           uint32_t *same_until)
{
	FOREACH (range, fallback->ranges) {
		const uint32_t edge = run->first < range->first ? range->first - 1 : range->last;

		if (range->architecture != architecture || run->first > range->last)
			continue;
		if (edge < *same_until)
			*same_until = edge;
		if (run->first >= range->first && run->decided &&
		    run->value == fallback->instead_of)
			run->value = fallback->action;
	}
}

static bool same_outcome(const struct run *a, const struct run *b)
{
	return a->decided == b->decided && a->value == b->value;
}

static void add_run(struct arena *arena, run_list *runs, struct run run)
{
	struct run *last = runs->count > 0 ? &runs->items[runs->count - 1] : nullptr;
	struct run *before = runs->count > 1 ? last - 1 : nullptr;

	if (last && same_outcome(last, &run))
		return;
	if (!before || last->first + 1 != run.first || !same_outcome(before, &run) ||
	    before->exception_count == MAX_EXCEPTIONS) {
		*LIST_APPEND(arena, *runs) = run;
		return;
	}
	if (!before->exceptions)
		before->exceptions = arena_alloc(arena, MAX_EXCEPTIONS, sizeof(run));
	before->exceptions[before->exception_count++] = *last;
	runs->count--;
}

static int find_runs(const struct flattener *f, uint32_t architecture, run_list *runs)
{
	size_t next_allowed = 0;

	for (uint32_t first = 0, last = 0; last < UINT32_MAX; first = last + 1) {
		struct run run = { .first = first };

		last = UINT32_MAX;
		TRY(evaluate(f->old, architecture, &run, &last));
		apply_allowed(f->fallback->allowed, &next_allowed, architecture, &run, &last);
		apply_fallback(f->fallback, architecture, &run, &last);
		add_run(f->arena, runs, run);
	}
	return 0;
}

static label here(const struct flattener *f)
{
	return (label)f->reversed.count;
}

static label emit(struct flattener *f, uint16_t code, uint32_t k)
{
	*LIST_APPEND(f->arena, f->reversed) = (struct sock_filter)BPF_STMT(code, k);
	return here(f);
}

static label emit_jump(struct flattener *f, label target)
{
	return emit(f, JUMP, here(f) - target);
}

static label emit_branch(struct flattener *f, uint16_t code, uint32_t k, label yes, label no)
{
	struct sock_filter branch = BPF_STMT(code, k);

	/* One short of the limit, since a jump for `no` moves `yes` further off. */
	if (here(f) - yes >= LONGEST_BRANCH)
		yes = emit_jump(f, yes);
	if (here(f) - no > LONGEST_BRANCH)
		no = emit_jump(f, no);
	branch.jt = (uint8_t)(here(f) - yes);
	branch.jf = (uint8_t)(here(f) - no);
	*LIST_APPEND(f->arena, f->reversed) = branch;
	return here(f);
}

/* Emits an instruction that falls through to `next`. */
static label emit_before(struct flattener *f, uint16_t code, uint32_t k, label next)
{
	if (next != here(f))
		emit_jump(f, next);
	return emit(f, code, k);
}

static label emit_verdict(struct flattener *f, uint32_t value)
{
	struct verdict *known = nullptr;

	FOREACH (verdict, f->verdicts)
		if (verdict->value == value)
			known = verdict;
	if (known && here(f) - known->nearest < LONGEST_BRANCH / 2)
		return known->nearest;
	if (!known)
		known = LIST_APPEND(f->arena, f->verdicts);
	*known = (struct verdict){ value, emit(f, RETURN, value) };
	return known->nearest;
}

/* Copies the old code that can be reached from `at`, once. */
static label emit_old(struct flattener *f, size_t at)
{
	const struct sock_filter *step;

	if (at >= f->old.count)
		return emit_verdict(f, SECCOMP_RET_KILL_PROCESS);
	step = &f->old.items[at];
	if (step->code == RETURN)
		return emit_verdict(f, step->k);
	if (f->moved[at] != 0)
		return f->moved[at];
	if (step->code == JUMP) {
		f->moved[at] = emit_old(f, at + 1 + step->k);
	} else if (BPF_CLASS(step->code) == BPF_JMP) {
		const label no = emit_old(f, at + 1 + step->jf);
		const label yes = emit_old(f, at + 1 + step->jt);

		f->moved[at] = emit_branch(f, step->code, step->k, yes, no);
	} else {
		f->moved[at] = emit_before(f, step->code, step->k, emit_old(f, at + 1));
	}
	return f->moved[at];
}

static label emit_run(struct flattener *f, const struct run *run)
{
	label next = run->decided ? emit_verdict(f, run->value) : emit_old(f, run->value);

	for (size_t i = 0; i < run->exception_count; i++) {
		const label exception = emit_run(f, &run->exceptions[i]);

		next = emit_branch(f, BPF_JMP | BPF_JEQ | BPF_K, run->exceptions[i].first,
		                   exception, next);
	}
	return next;
}

static label emit_search(struct flattener *f, const struct run *runs, size_t count)
{
	const size_t half = count / 2;
	label above, below;

	if (count == 1)
		return emit_run(f, runs);
	above = emit_search(f, runs + half, count - half);
	below = emit_search(f, runs, half);
	return emit_branch(f, BPF_JMP | BPF_JGE | BPF_K, runs[half].first, above, below);
}

static int emit_architecture(struct flattener *f, uint32_t architecture, label *out)
{
	run_list runs = {};

	TRY(find_runs(f, architecture, &runs));
	*out = emit_search(f, runs.items, runs.count);
	if (runs.count > 1 || runs.items->exception_count > 0)
		*out = emit_before(f, LOAD, NUMBER, *out);
	return 0;
}

/* The old program starts by loading the architecture, and tests it in a chain of equalities. */
static number_list find_architectures(const struct flattener *f)
{
	number_list found = {};

	for (size_t at = 1; at < f->old.count; at++) {
		const struct sock_filter *step = &f->old.items[at];

		if (step->code == JUMP) {
			at += step->k;
		} else if (step->code == (BPF_JMP | BPF_JEQ | BPF_K)) {
			*LIST_APPEND(f->arena, found) = step->k;
			at += step->jf;
		} else if (step->code != LOAD || step->k != ARCHITECTURE) {
			break;
		}
	}
	return found;
}

int filter_flatten(struct arena *arena, bpf_program program, const struct fallback *fallback,
                   bpf_program *out)
{
	struct flattener f = {
		.arena = arena,
		.old = program,
		.fallback = fallback,
		.moved = arena_alloc(arena, program.count, sizeof(label)),
	};
	const number_list architectures = find_architectures(&f);
	label next, search;

	TRY(emit_architecture(&f, 0, &next)); /* no architecture is 0, so this is every other one */
	for (size_t i = architectures.count; i-- > 0;) {
		TRY(emit_architecture(&f, architectures.items[i], &search));
		next = emit_branch(&f, BPF_JMP | BPF_JEQ | BPF_K, architectures.items[i], search,
		                   next);
	}
	emit_before(&f, LOAD, ARCHITECTURE, next);
	if (here(&f) > BPF_MAXINSNS)
		return fail(E2BIG, "the filter needs %u instructions, and the kernel takes %d",
		            here(&f), BPF_MAXINSNS);
	*out = (bpf_program){ arena_alloc(arena, here(&f), sizeof(*out->items)), here(&f) };
	for (size_t i = 0; i < out->count; i++)
		out->items[i] = f.reversed.items[out->count - 1 - i];
	return 0;
}
