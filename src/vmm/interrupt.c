/* Not an irqfd, which takes a worker thread to reach an I/O APIC, and a grace period to close. */
#include "vmm/interrupt.h"

#include <linux/kvm.h>
#include <sys/ioctl.h>

void interrupt_raise(const struct interrupt *interrupt)
{
	ioctl(interrupt->vm, KVM_IRQ_LINE,
	      &(struct kvm_irq_level){ .irq = interrupt->line, .level = 1 });
	ioctl(interrupt->vm, KVM_IRQ_LINE, &(struct kvm_irq_level){ .irq = interrupt->line });
}
