# Pools of literals, values that are known only at the end, and alignment.
start:	ldr x0, =0x123456789abcdef0
	ldr w1, =0x12345678
	ldr x2, =outside+8
	ldr x3, =0x123456789abcdef0
	ldr d0, =1
	.ltorg
	ldr w0, =0x12345678
	add x0, x0, #end - start
	mov x0, #(end - start) / 4
	ldr x0, [x1, #later]
	.byte 1
	nop
	.p2align 5
	.hword 2
	.balign 16
	.p2align 6,,8
end:	ret
	.equ later, 16
	.section .text.other,"ax"
	ldr x0, =start
