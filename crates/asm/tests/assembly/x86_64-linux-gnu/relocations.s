	.text
	.globl	exported, hidden, alias, outside_alias
	.hidden	hidden
	.weak	replaceable
	.type	exported, @function
exported:
	call	outside
	call	outside@PLT
	call	outside+4
	call	exported
	call	local
	call	*outside@GOTPCREL(%rip)
	jmp	exported
	jmp	exported@PLT
	jmp	hidden@PLT
	jmp	replaceable
	jne	outside
	jmp	elsewhere
	.size	exported, .-exported
hidden:
replaceable:
local:	movq	outside@GOTPCREL(%rip), %rax
	movq	local@GOTPCREL(%rip), %rax
	pushq	outside@GOTPCREL(%rip)
	movl	$table+8, %eax
	movq	$table, %rax
	movabsq	$outside, %rax
	movl	table(,%rax,4), %eax
	leal	table(%rax), %eax
	cmpl	$5, table+4(%rip)
	movl	$end-table, counter(%rip)
	leaq	.Ltext(%rip), %rdi
	movl	$.Ltext, %edi
	data16 leaq thread@tlsgd(%rip), %rdi
	.value	0x6666
	rex64
	call	__tls_get_addr@PLT
	leaq	own@tlsld(%rip), %rdi
	movl	own@dtpoff(%rax), %eax
	movq	thread@gottpoff(%rip), %rax
	movl	%fs:own@tpoff, %eax
	call	alias
	call	renamed
	call	old_version
	.set	alias, exported
	renamed = outside
	.symver	old_version, memcpy@GLIBC_2.2.5
	.symver	exported, exported@@NEW
.symver	exported, exported@@NEW

	.section .text.other, "ax", @progbits
elsewhere: ret
	.section .rodata.str1.1, "aMS", @progbits, 1
	.string	"first"
.Ltext:	.string	"second"
	.section .tbss, "awT", @nobits
own:	.zero	4
	.section .text.shared, "axG", @progbits, shared, comdat
	.weak	shared
shared:	jmp	outside
	.data
table:	.quad	local, outside+3, .Ltext+1
	.long	local-., hidden-exported, local-table, outside-.
	.byte	end-table, (end-table)/4
end:
	.local	counter
	.comm	counter, 4, 4
	.comm	shared_counter, 24, 8
	.lcomm	buffer, 100000
