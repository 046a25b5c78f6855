	.section __TEXT,__text,regular,pure_instructions
	.build_version macos, 12, 3
	.globl _main		; a comment
	.p2align 2
_main:	bl _other %% b _outside
	cbz x0, Lcase
	adrp x0, L_.str.1@PAGE
	add x0, x0, L_.str.1@PAGEOFF
	adrp x0, _zeros@PAGE+64
	ldr q0, [x0, _zeros@PAGEOFF+64]
	adrp x0, _optional@GOTPAGE
	ldr x0, [x0, _optional@GOTPAGEOFF]
Lcase:	adrp x0, _thread@TLVPPAGE
	ldr x0, [x0, _thread@TLVPPAGEOFF]
	b Lcase
_other:	add.4s v0, v1, v2
	saddl.8h v0, v1, v2
	xtn.8b v0, v1
	addv.4s s0, v1
	mov.s w0, v1[1]
	fmla.2d v0, v1, v2[1]
	ld1.16b { v0, v1 }, [x0], #32
	ret
	.cstring
L_.str:	.asciz "first"
L_.str.1: .asciz "second"
	.section __TEXT,__const
	.p2align 2
l_table: .long Lcase-l_table, _other+4-l_table
	.const_data
	.globl _pointers
	.align 3
_pointers: .quad L_.str.1, _outside+8, Lcase, _pointers+16, _main-_pointers
	.data
	.globl _weak
	.weak_definition _weak
	.private_extern _hidden
	.no_dead_strip _hidden
_weak:	.long 1
_hidden: .long 2
	.globl _alias
	.set _alias, _pointers
	.section __DATA,__mine,regular,no_dead_strip
	.byte 1
	.section __DATA,__mod_init_func,mod_init_funcs
	.p2align 3
	.quad _other
	.zerofill __DATA,__bss,_zeros,400,4
	.lcomm _few,4,2
	.comm _common,24,3
	.weak_reference _optional
	.tbss _thread$tlv$init, 4, 2
	.section __DATA,__thread_vars,thread_local_variables
_thread: .quad __tlv_bootstrap, 0, _thread$tlv$init
	.section __DWARF,__debug_info,regular,debug
	.quad Lcase
	.subsections_via_symbols
