# Ways to write an instruction that the printer and objdump do not use.
	lock; cmpxchgl %ecx, (%rdx)
	lock xaddw %ax, (%rdx)
	rep stosw
	rep; movsb
	repne scasb
	rep movsb (%rsi), (%rdi)
	rep stos %eax, %es:(%rdi)
	rep ret
	retq
	notrack jmp *%rax
	callq	*8(%rax)
	sal	%eax
	shld	%ebx, %eax
	imul	$10, %ecx
	movb	%ah, %bl
	movzbl	%dh, %eax
	movzx	%al, %ecx
	movslq	%eax, %rax
	xchg	%eax, %eax
	xchg	%rax, %rax
	xchg	%ax, %ax
	xchgq	%rbx, %rax
	int	$3
	in	(%dx), %al
	outb	%al, $0x80
	addl	$0xffffffff, %eax
	andw	$0xfff0, %cx
	movq	$0xffffffff, %rax
	leal	0xd76aa478(%rax,%r10), %eax
	movl	(%eax,%ebx), %eax
	movl	(4+4)(%rax), %eax
	nopw	%cs:0(%rax,%rax,1)
	MOV	%DS, %AX
	movl	%eax, %ds
	movq	%cr3, %rax
	push	$1
	pushfq
	setnae	%al
	cmovzq	%rax, %rbx
	pmovmskb %xmm0, %rax
	cvtsi2sd (%rax), %xmm0
	pblendvb %xmm1, %xmm2
	cmpnltsd %xmm1, %xmm2
	vcmpgt_oqps %ymm1, %ymm2, %ymm3
	vpcmpltuq %zmm1, %zmm2, %k1{%k2}
	vpcmpneqb %zmm1, %zmm2, %k1
	pclmulhqlqdq %xmm1, %xmm2
	vpaddd	64(%rax){1to16}, %zmm1, %zmm2{%k3}{z}
	vmovdqu8 %zmm1, 64(%rax){%k1}
	vcvtsi2sd %rax, {rd-sae}, %xmm1, %xmm2
	{vex3} vpxor %xmm0, %xmm1, %xmm2
	{vex} vpdpbusd %ymm0, %ymm1, %ymm2
	fadd	%st(1)
	fsubr	%st(3)
	div	%ecx, %eax
	fxsaveq	(%rdx)
	fsubp
	fdivrp	%st, %st(2)
	fistpq	(%rax)
	fstsw	%ax

	.intel_syntax noprefix
	mov	rax, QWORD PTR -8[rbp]
	mov	eax, dword ptr [rsp+0x2*0x40-4]
	lea	rax, [8*rcx+rdx]
	lea	rax, [rax+rsp]
	lea	rdi, table[rip]
	movaps	xmm0, xmmword ptr [table+16+rip]
	mov	edi, OFFSET FLAT:table
	mov	rax, QWORD PTR fs:40
	call	[QWORD PTR 8[rax]]
	jmp	rax
	jmp	$+2
	mov	eax, DWORD PTR ds:5
	jmp	1f
1:	rep	stosd
	movsd
	movsx	rax, ecx
	fsubp	st(1), st
	vaddps	zmm0{k1}{z}, zmm1, dword ptr [rax]{1to16}
	.att_syntax
table:	ret
