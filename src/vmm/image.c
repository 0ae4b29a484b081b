#include "vmm/image.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/fd.h"
#include "vmm/x86/layout.h"

#define TOO_LARGE "it does not fit in the guest's memory"

static int read_exactly(int fd, void *data, uint64_t size, uint64_t offset)
{
	for (uint64_t done = 0; done < size;) {
		const ssize_t got =
			pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (got < 0)
			return fail_errno("read");
		if (got == 0)
			return fail(ENOEXEC, "the file is cut short");
		done += (uint64_t)got;
	}
	return 0;
}

static int load_segment(const struct ram *ram, int fd, const Elf64_Phdr *segment)
{
	void *const place = ram_at(ram, segment->p_paddr, segment->p_memsz);

	if (!place || segment->p_filesz > segment->p_memsz ||
	    segment->p_paddr < LAYOUT_HIGH_START ||
	    segment->p_paddr + segment->p_memsz > LAYOUT_MAPPED_END)
		return fail(ENOEXEC, TOO_LARGE);
	return read_exactly(fd, place, segment->p_filesz, segment->p_offset);
}

/* Linux patches most of its pages as it boots, so a copy into huge pages beats a mapping. */
static int load_kernel(const struct ram *ram, const char *path, struct image *image)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	bool has_entry = false;
	Elf64_Ehdr header;

	if (fd < 0)
		return fail_errno("open");
	if (read_exactly(fd, &header, sizeof(header), 0) < 0 ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64 ||
	    header.e_type != ET_EXEC || header.e_phentsize != sizeof(Elf64_Phdr))
		return fail(ENOEXEC, "it is not an uncompressed x86-64 vmlinux");
	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment;

		TRY(read_exactly(fd, &segment, sizeof(segment),
		                 header.e_phoff + i * sizeof(segment)));
		if (segment.p_type != PT_LOAD)
			continue;
		TRY(load_segment(ram, fd, &segment));
		has_entry |= header.e_entry - segment.p_paddr < segment.p_filesz;
		image->initramfs = MAX(image->initramfs,
		                       round_up(segment.p_paddr + segment.p_memsz, RAM_PAGE_SIZE));
	}
	image->entry = header.e_entry;
	return has_entry ? 0 : fail(ENOEXEC, "its entry point is not a physical address within it");
}

/* Writes a header in cpio's "newc" format, and returns where the contents go. */
static char *add_member(char *at, const char *name, unsigned mode, unsigned size, unsigned major,
                        unsigned minor)
{
	const int length =
		sprintf(at, "070701%08x%08x%08x%08x%08x%08x%08x%08x%08x%08x%08x%08zx%08x%s", 0,
	                mode, 0, 0, 1, 0, size, 0, 0, major, minor, strlen(name) + 1, 0, name);

	return at + round_up((uint64_t)length + 1, 4);
}

static int load_init(const struct ram *ram, const char *path, struct image *image)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat info;
	char *start, *at;
	uint64_t size;

	if (fd < 0 || fstat(fd, &info) < 0)
		return fail_errno("open");
	size = (uint64_t)info.st_size;
	start = at = ram_at(ram, image->initramfs, size + RAM_PAGE_SIZE);
	if (!start)
		return fail(EFBIG, TOO_LARGE);
	at = add_member(at, "dev", S_IFDIR | 0755, 0, 0, 0);
	at = add_member(at, "dev/console", S_IFCHR | 0600, 0, 5, 1);
	at = add_member(at, "init", S_IFREG | 0555, (unsigned)size, 0, 0);
	TRY(read_exactly(fd, at, size, 0));
	at = add_member(at + round_up(size, 4), "TRAILER!!!", 0, 0, 0, 0);
	image->initramfs_size = (uint64_t)(at - start);
	return 0;
}

int image_load(const struct ram *ram, const char *kernel, const char *init, struct image *out)
{
	struct image image = {};
	int result = load_kernel(ram, kernel, &image);

	if (result < 0)
		return fail_within(result, "the guest kernel %s", kernel);
	result = load_init(ram, init, &image);
	if (result < 0)
		return fail_within(result, "the guest's init %s", init);
	*out = image;
	return 0;
}
