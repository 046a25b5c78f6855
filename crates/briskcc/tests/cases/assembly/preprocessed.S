// stdout: from assembly
#define ENTRY(name) .globl name; .type name, @function; name:

	.section .rodata
.Lgreeting:
	.string "from assembly"

	.text
	.intel_syntax noprefix
ENTRY(main)
	.cfi_startproc
	push	rbx
	.cfi_adjust_cfa_offset 8
	lea	rdi, [rip + .Lgreeting]
	call	puts@PLT
	xor	eax, eax
	pop	rbx
	ret
	.cfi_endproc
