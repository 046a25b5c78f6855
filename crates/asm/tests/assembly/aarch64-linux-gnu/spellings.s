# The many ways to write an operand.
	ADD X0, X1, #1		// a comment
	add x0, x1, 1; add w0, wsp, # 4096
	add x0, x1, #1, lsl #12
	add x0, x1, x2, LSL 3
	add x0, x1, x2, lsl#3
	add x0, x1, w2, sxtw
	add x0, x1, x2, uxtw 2
	add sp, sp, x16
	sub x0, sp, #-(3 << 2)
	cmp w0, #'a'
	mov fp, lr
	mov ip0, ip1
	mov w0, #0xffffffff
	mov w0, #0xffff0000
	mov x0, #0xffffffff
	and w0, w1, #~15
	ldrb w0, [x1, x2, lsl #0]
	ldrb w0, [x1, w2, uxtw #0]
	ldrb w0, [x1, w2, uxtw]
	ldr x0, [x1, x2, lsl #0]
	ldr x0, [ sp , 8 ]
	ldr x0, [x1, #0]!
	ldxr x0, [x1, #0]
	ldp x29, x30, [sp], 16
	casp x30, xzr, x2, x3, [x4]
	csel x0, x1, x2, cs
	cset w0, CC
1:	beq 1b
	bcc 1b
	b.AL 1f
	bls .
	b 8
1:	adr x0, .+3
	ret x30
	fmov d0, 1.0e+0
	fmov s0, #-2
	fmov d0, #0x4000000000000000
	fmov s0, wzr
	fcmp d0, #0
	fcmeq v0.4s, v1.4s, 0
	fmul v0.4s, v1.4s, v2.4s[1]
	movi v0.16b, #0xffffffffffffffff
	ld1 {v0.16b-v3.16b}, [x0], 64
	ld2 { v31.4s, v0.4s }, [x0], x1
	st3 {v1.h - v3.h}[7], [x0]
	mrs x0, NZCV
	mrs x0, S3_3_c13_C0_2
	msr daifset, #2
	dmb ISH
	dsb #4
	prfm pstl2strm, [x0, #8]
	sys #3, C7, c4, #1, x0
	hint 34
counter	.req x9
lanes	.req v7
	add counter, counter, #1
	ldr x0, [counter, counter]
	dup lanes.4s, lanes.s[1]
	.unreq counter
	.inst 0xd503201f, 0xd65f03c0
	.macro move to, value
	mov \to, \value
	.endm
	move x0, #3
	.arch armv8.2-a+crc
