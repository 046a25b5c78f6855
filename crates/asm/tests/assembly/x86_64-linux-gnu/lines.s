	.file	"lines.c"
	.file	0 "/somewhere" "lines.c"
	.file	1 "lines.c"
	.file	2 "other.h"
	.loc	1 10 3 view -0
	.loc	1 11 5 is_stmt 0 view .Lsecond
	nop
	.loc	2 400 1 is_stmt 1 discriminator 2
	.rept	300; nop; .endr
	.loc	1 9 prologue_end
	ret
	.section .text.cold, "ax"
	.loc	1 20
	ud2
	.section .debug_info
	.quad	.text.cold+1
	.uleb128 .Lsecond
