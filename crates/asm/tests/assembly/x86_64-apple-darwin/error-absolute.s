# error: 0: Invalid: '_a' is used in a way that Mach-O has no relocation for
	movl $_a, %eax
