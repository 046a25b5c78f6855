	.data	/* a comment
	that goes on */
	.byte	1, -1, 'a, 'b', '\n', '#', 0x7f, 010, 0b11	# another
	.short	1 + 2 * 3, 1 | 2 + 4, 1 << 4 >> 1, ~0, -7 / 2, 7 % 4, 1 < 2, 3 ! 1, later
	.long	0xffffffff; .quad 0xfedcba9876543210, 1ULL << 40
	.octa	0x0123456789abcdef0011223344556677, -1
	.ascii	"a;b#c", "\"\\\101\x41\t"
	.asciz	"z"
	.float	1.5, -2e10
	.double	0.1
	.fill	2, 4, 0x01020304
	.zero	3
"odd name": .byte 0
later = 77
	.section .init_array, "aw"
	.quad	"odd name"
	.section .note.example, "a", @note
	.long	1
	.ident	"someone"
