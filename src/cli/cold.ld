/*
 * Moves what a plain container never needs to the end of the program's code and constants. A fault
 * maps the 64 KiB around it, so whatever lies between the functions that do run would be mapped
 * too, in each of three processes. A pattern that is wrong, or matches nothing, costs only time.
 */
SECTIONS {
	.cold_text : {
		*src/sandbox/*.o(.text .text.*)
		*src/setup/*.o(.text .text.*)
		*libseccomp.a:*-[!a]*.o(.text .text.*) /* all but its API: the filter is cached */
		*libgcc*.a:(.text .text.*)

		/* Input, floating point, wide characters, patterns and name services. */
		*libc.a:*scanf*(.text)
		*libc.a:strto[df]*(.text)
		*libc.a:strtold*(.text)
		*libc.a:printf_fp*(.text)
		*libc.a:*wprintf*(.text)
		*libc.a:w*ops.o(.text)
		*libc.a:gconv*(.text)
		*libc.a:glob*(.text)
		*libc.a:fnmatch.o(.text)
		*libc.a:ns[_cs]*(.text)
		*libc.a:res[_o]*(.text)
		*libc.a:dns-*(.text)
		*libc.a:files-*(.text)

		/* String functions for processors without AVX2. */
		*libc.a:*-sse2*(.text)
		*libc.a:*-ssse3*(.text .text.*)
		*libc.a:*-sse4_2*(.text .text.*)
	}
} INSERT AFTER .text;

SECTIONS {
	.cold_rodata : {
		*(.rodata.*_profile)
		*src/sandbox/*.o(.rodata .rodata.*)
		*src/setup/*.o(.rodata .rodata.*)
		*libseccomp.a:*-[!a]*.o(.rodata .rodata.*)
		*libc.a:fpioconst.o(.rodata)
	}
} INSERT AFTER .rodata;
