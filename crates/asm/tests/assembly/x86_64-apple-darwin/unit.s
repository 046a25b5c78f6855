	.text
	.build_version macos, 12, 3
	.globl _main		## a comment
_main:	callq _other
	jmp _other
	jne _outside
	je Lcase
	leaq L_.str.1(%rip), %rdi
	leaq l_table(%rip), %rdi
	movl $1, _zeros(%rip)
	movb $1, _zeros+64(%rip)
	movq _optional@GOTPCREL(%rip), %rax
	cmpq $0, _optional@GOTPCREL(%rip)
	callq *_outside@GOTPCREL(%rip)
Lcase:	movq _thread@TLVP(%rip), %rdi
	callq *(%rdi)
	leaq Lcase(%rip), %rax
_other:	retq
	.section __TEXT,__more
	callq _outside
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
