	.globl shared, x1
shared:	bl shared
	bl private
	b outside+8
	bl x1
	b s1
	cbz x0, outside
	tbz x0, #3, outside
	b.ne shared
private:
	adr x0, outside
	adr x0, private
	ldr x0, outside
	adrp x0, .Ltext
	add x0, x0, :lo12:.Ltext
	adrp x0, own+16
	add x0, x0, #:lo12:own+16
	ldrb w0, [x0, :lo12:own]
	ldrsh x0, [x0, #:lo12:own]
	str s0, [x0, :lo12:own]
	ldr x0, [x0, :lo12:outside]
	ldr q0, [x0, :lo12:outside]
	adrp x0, :pg_hi21_nc:outside
	adrp x0, :got:outside
	ldr x0, [x0, :got_lo12:outside]
	ldr x0, :got:outside
	ldr x0, [x0, #:gotpage_lo15:outside]
	movz x0, #:abs_g3:outside
	movk x0, #:abs_g2_nc:outside
	movk x0, #:abs_g1_nc:outside
	movk x0, #:abs_g0_nc:own
	adrp x0, :tlsdesc:thread
	ldr x1, [x0, #:tlsdesc_lo12:thread]
	add x0, x0, :tlsdesc_lo12:thread
	.tlsdesccall thread
	blr x1
	adrp x0, :gottprel:thread
	ldr x0, [x0, #:gottprel_lo12:thread]
	add x0, x0, #:tprel_hi12:thread, lsl #12
	add x0, x0, #:tprel_hi12:thread
	add x0, x0, #:tprel_lo12_nc:thread
	add x0, x0, #:tprel_lo12:thread
	movz x0, #:tprel_g1:thread
	movk x0, #:tprel_g0_nc:thread
	adrp x0, :tlsgd:thread
	add x0, x0, :tlsgd_lo12:thread
	adrp x0, :tlsldm:thread
	add x0, x0, :tlsldm_lo12_nc:thread
	add x0, x0, :dtprel_hi12:thread, lsl #12
	add x0, x0, :dtprel_lo12_nc:thread
	.data
	.align 4
own:	.xword outside, private+4
	.word outside, outside-., private-.
	.hword outside
	.section .rodata.str1.1,"aMS",%progbits,1
	.string "first"
.Ltext:	.string "second"
