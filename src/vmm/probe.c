#include "vmm/probe.h"

#include "base/error.h"

#ifdef __x86_64__

#include <cpuid.h>
#include <linux/kvm.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/fd.h"
#include "base/text.h"

#define NEED_HARDWARE                                                                              \
	"enable VT-x or AMD-V in the firmware or, on a virtual machine, nested virtualization"

static const struct name capabilities[] = {
	NAMED(KVM_CAP_USER_MEMORY),
	NAMED(KVM_CAP_READONLY_MEM),
	NAMED(KVM_CAP_IRQCHIP),
	NAMED(KVM_CAP_IOEVENTFD),
	NAMED(KVM_CAP_EXT_CPUID),
	NAMED(KVM_CAP_SET_TSS_ADDR),
	NAMED(KVM_CAP_SET_IDENTITY_MAP_ADDR),
	NAMED(KVM_CAP_TSC_DEADLINE_TIMER),
	{ nullptr },
};

static bool has_hardware_virtualization(void)
{
	enum {
		VMX = 1 << 5,
		SVM = 1 << 2
	};
	unsigned eax, ebx, ecx, edx;

	return (__get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & VMX)) ||
	       (__get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (ecx & SVM));
}

/* PVM answers every ioctl, but runs only guest kernels that were written for it. */
static bool is_pvm(void)
{
	return access("/sys/module/kvm_pvm", F_OK) == 0 &&
	       access("/sys/module/kvm_intel", F_OK) < 0 && access("/sys/module/kvm_amd", F_OK) < 0;
}

static int explain_open_failure(int code)
{
	if (code == EACCES || code == EPERM)
		return fail(code, "no permission to use /dev/kvm: join the group that owns it "
		                  "(usually kvm) or, in a container, allow the device");
	if (code != ENOENT && code != ENODEV && code != ENXIO)
		return fail(code, "open /dev/kvm: %s", strerror(code));
	if (!has_hardware_virtualization())
		return fail(code, "there is no /dev/kvm, and the processor offers no "
		                  "virtualization: " NEED_HARDWARE);
	return fail(code, "there is no /dev/kvm: load the module kvm_intel or kvm_amd or, in a "
	                  "container, pass the device in");
}

int vmm_probe(void)
{
	autoclose int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);

	if (kvm < 0)
		return explain_open_failure(errno);
	if (ioctl(kvm, KVM_GET_API_VERSION, 0) != KVM_API_VERSION)
		return fail(ENOTSUP, "/dev/kvm is not the KVM device: make it the character device "
		                     "10:232");
	if (is_pvm())
		return fail(ENOTSUP,
		            "/dev/kvm is backed by PVM, which cannot run a standard Linux "
		            "guest: load kvm_intel or kvm_amd instead; if need be, " NEED_HARDWARE);
	if (!has_hardware_virtualization())
		return fail(ENOTSUP, "/dev/kvm has no hardware behind it, as with PVM, and cannot "
		                     "run a standard Linux guest: " NEED_HARDWARE);
	for (const struct name *needed = capabilities; needed->name; needed++)
		if (ioctl(kvm, KVM_CHECK_EXTENSION, needed->value) <= 0)
			return fail(ENOTSUP, "KVM lacks %s: use a standard kernel, 5.12 or later",
			            needed->name);
	return fd_take(&kvm);
}

struct vmm_processor vmm_processor(void)
{
	struct vmm_processor model;
	unsigned signature = 0, unused, features[2] = {};

	__get_cpuid(1, &signature, &unused, &features[0], &features[1]);
	(void)snprintf(model.text, sizeof(model.text), "%x %x %x", signature, features[0],
	               features[1]);
	return model;
}

#else

struct vmm_processor vmm_processor(void)
{
	return (struct vmm_processor){ "" };
}

int vmm_probe(void)
{
	return fail(ENOTSUP, "microVMs need an x86-64 host: use namespace isolation here");
}

#endif
