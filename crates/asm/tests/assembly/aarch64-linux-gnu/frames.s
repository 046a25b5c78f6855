	.type f, %function
f:	.cfi_startproc
	paciasp
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-32]!
	.cfi_def_cfa_offset 32
	.cfi_offset x29, -32
	.cfi_offset lr, -24
	str d8, [sp, #16]
	.cfi_rel_offset d8, 16
	mov x29, sp
	.cfi_def_cfa_register x29
	.skip 1024
	.cfi_def_cfa sp, 0
	.cfi_restore 72
	ret
	.cfi_endproc
	.size f, .-f
