# Branches that push each other out of reach, across alignments and subsections.
start:	jmp	1f
	jz	2f
	.skip	124, 0x90
1:	nop
	.p2align 4,,10
	.fill	3, 1, 0x90
2:	jnc	1b
	jmp	start
	loop	2b
	jrcxz	3f
	jecxz	3f
	xbegin	3f
3:	.subsection 1
4:	jmp	3b
	.previous
	jmp	4b
	.irp	count, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 23, 87, 88, 127
	.balign	128
	.skip	128-\count, 0xcc
	.endr
	.balign	256
	nop
	.balign	256
5:	jmp	6f
	.org	5b+16, 0xcc
6:	.skip	-((6b-5b) > 4) * 3, 0x90
	.pushsection .rodata
	.uleb128 6b-start, 300
	.sleb128 start-6b, -1
	.balign	8, 1
	.popsection
	ret
