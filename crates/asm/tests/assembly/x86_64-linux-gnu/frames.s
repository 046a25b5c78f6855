first:	.cfi_startproc
	pushq	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset %rbp, 0
	movq	%rsp, %rbp
	.cfi_def_cfa_register rbp
	.skip	300, 0x90
	.cfi_remember_state
	.cfi_def_cfa 7, 8
	.cfi_restore %rbp
	ret
	.cfi_restore_state
	.cfi_register %rbx, %r11
	.cfi_undefined %r12
	.cfi_same_value %r13
	.cfi_escape 0x0f, 0x03, 0x77, 0x08, 0x06
	ret
	.cfi_endproc
second:	.cfi_startproc
	.cfi_signal_frame
	.cfi_personality 0x9b, routine
	.cfi_lsda 0x1b, handlers
	nop
	.cfi_offset %r15, 16
	ret
	.cfi_endproc
