/* Creating a microVM container: the host's half as a container, with a stand-in for its process. */
#include "vm/vm.h"

#include "base/log.h"
#include "vm/halves.h"
#include "vm/network.h"
#include "vm/oom.h"
#include "vm/proxy.h"
#include "vm/size.h"
#include "vm/template.h"

struct creation {
	struct proxy proxy; /* first, so that the steps can find the rest */
	const struct oci_config *whole;
	const struct create_options *options;
	struct machine machine;
	struct pod pod;
	struct shares shares;
	const char *templates;    /* their directory, or nullptr */
	int listener, complaints; /* the VMM's ends */
};

int vm_is_asked_for(const struct oci_config *config)
{
	const char *isolation = oci_annotation(config, "agentbox.isolation");

	if (isolation && !text_has_word("vm namespace", " ", isolation))
		return fail(EINVAL,
		            "annotations: agentbox.isolation is \"%s\", and not vm or namespace",
		            isolation);
	/* An annotation can only tighten, so "namespace" takes nothing away. */
	return config->vm || (isolation && streq(isolation, "vm"));
}

/* As with isolation, an annotation can only tighten. */
static int choose_templates(struct arena *arena, const struct oci_config *config,
                            const char *choice, const char **out)
{
	const char *annotation = oci_annotation(config, "agentbox.templates");

	if (annotation && !streq(annotation, TEMPLATES_OFF))
		return fail(EINVAL, "annotations: agentbox.templates can only be off");
	*out = templates_directory(arena, annotation ? annotation : choice);
	return 0;
}

/* The stand-in inherits its ends, and can use them before the VMM has even started. */
static int open_channels(struct stand_in *self, struct container *container)
{
	struct creation *creation = (struct creation *)self;
	int ends[2];

	if (creation->pod.role == POD_MEMBER) {
		TRY(machine_join(container, creation->pod.sandbox_id));
	} else {
		TRY(creation->listener = machine_listen(container));
		if (pipe2(ends, O_CLOEXEC) < 0)
			return fail_errno("create a pipe");
		self->fds[PROXY_COMPLAINTS] = ends[0];
		creation->complaints = ends[1];
	}
	self->fds[PROXY_LOG] = log_descriptor();
	return creation->shares.control = self->fds[PROXY_CONTROL] = machine_open(container);
}

static void close_machine_ends(struct creation *creation)
{
	fd_close(&creation->listener);
	fd_close(&creation->complaints);
}

/* A machine that boots is slower and no less safe, and says for itself if it cannot. */
static int find_template(struct arena *arena, const struct creation *creation)
{
	int saved = -1;

	if (creation->templates &&
	    (saved = template_open(arena, creation->templates, &creation->machine)) < 0)
		log_warning("the microVM boots without a template: %s", error_text());
	return saved;
}

/* A tenant can call any container a sandbox, so the VMM takes its limits, but not its weight. */
static struct oci_resources limits_of_sandbox(struct arena *arena, const struct creation *creation)
{
	const struct oci_config *alone =
		halves_host_config(arena, creation->whole, &creation->machine, false);
	struct oci_resources limits = alone->os.resources;

	limits.cpu.shares = 0;
	return limits;
}

static int start_machine(struct stand_in *self, struct container *container, pid_t pid)
{
	struct creation *creation = (struct creation *)self;
	struct oci_resources limits = {};
	struct machine_launch launch = { creation->options, &limits, pid, creation->listener,
		                         creation->complaints };
	autoclose int saved = -1;

	if (creation->pod.role == POD_MEMBER)
		return 0;
	if (creation->pod.role == POD_SANDBOX) {
		TRY(pod_size_machine(container, creation->whole, &creation->machine));
		limits = limits_of_sandbox(&container->arena, creation);
	}
	launch.saved = saved = find_template(&container->arena, creation);
	container->record.vm_is_clone = saved >= 0;
	TRY(machine_start(&creation->machine, container, &launch));
	close_machine_ends(creation);
	return 0;
}

static int populate(struct stand_in *self, struct rootfs *rootfs)
{
	struct creation *creation = (struct creation *)self;
	const struct container *container = rootfs->container;

	close_machine_ends(creation); /* or the VMM's death would go unnoticed */
	if (creation->pod.role != POD_MEMBER)
		TRY(self->fds[PROXY_NETWORK_CLAIM] = network_claim());
	if (container->config->os.resources.memory.limit > 0)
		TRY(self->fds[PROXY_OOM_SCORE] = oom_open_score(container->proc));
	return proxy_explain(&creation->proxy, shares_populate(&creation->shares, rootfs));
}

static int prepare(struct stand_in *self, const struct launch *launch)
{
	struct creation *creation = (struct creation *)self;

	TRY(proxy_explain(&creation->proxy, shares_attach(&creation->shares)));
	return proxy_prepare(&creation->proxy, launch, GUEST_CREATE,
	                     halves_guest_config(&launch->container->arena, creation->whole,
	                                         &creation->shares, &creation->pod));
}

static int plan_machine(struct creation *creation, struct container *container)
{
	struct record *record = &container->record;

	TRY(network_check(creation->whole));
	TRY(size_machine(creation->whole, &creation->machine, &record->vm_memory));
	record->vm_cpus = creation->machine.cpus;
	record->cgroup.holds_kvm = !record->vm_in_pod;
	return machine_check(&creation->machine);
}

int vm_create(struct container *container, const struct create_options *options,
              struct process_handle *out)
{
	struct creation creation = { PROXY_INIT, container->config, options, .listener = -1,
		                     .complaints = -1 };
	struct stand_in *steps = &creation.proxy.steps;
	struct create_options host = *options;
	bool in_pod;
	int result;

	TRY(pod_plan(container, &creation.pod));
	TRY(halves_check(container, options, &creation.pod));
	TRY(templates_check_reach(container, options->templates));
	TRY(choose_templates(&container->arena, creation.whole, options->templates,
	                     &creation.templates));
	if (!creation.templates && container->record.vm_is_clone)
		return fail(ENOTSUP,
		            "templates are off, but the pod's microVM was started from one");
	container->record.vm_in_pod = in_pod = creation.pod.role != POD_NONE;
	if (creation.pod.role != POD_MEMBER)
		TRY(plan_machine(&creation, container));
	container->record.own_keyring = false; /* the guest makes the one that counts */
	container->config =
		halves_host_config(&container->arena, creation.whole, &creation.machine, in_pod);
	creation.shares = (struct shares){ &container->arena, creation.whole, .in_pod = in_pod };
	steps->open_channels = open_channels;
	steps->start_machine = start_machine;
	steps->populate = populate;
	steps->prepare = prepare;
	host.process.stand_in = steps;
	result = container_create(container, &host, out);
	close_machine_ends(&creation);
	proxy_close(&creation.proxy);
	return result;
}
