	.macro	load register, offset=8, rest:vararg
	movq	\offset(%rsp), %\register
	.ifnb	\rest
	load	\rest
	.endif
	.endm
	load	rax
	load	rbx 16 rcx, 24
	LOAD	offset=32, register=rdx
	load	rsi, 4 + 8

	.macro	count from:req, to
label\@: .byte	\from
	.if	\from == \to
	.exitm
	.endif
	count	"(\from + 1)", \to
	.endm
	count	1, 4

	.set	i, 0
	.rept	3
	.irpc	digit, 89
	addq	$i, %r\digit\()
	.endr
	i = i + 1
	.endr
	.ifnc	%rax, %rbx; nop; .else; hlt; .endif
	.ifdef	nothing
	.if	garbage )
	.endif
	.elseif	i > 2 && !0
	ret
	.else
	.error	"not reached"
	.endif
	pointer = %rdi
	movq	8(pointer,%rax), pointer
