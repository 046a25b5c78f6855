# error: 2: Invalid: '.rodata' is not 'SEGMENT,SECTION'
	.section .rodata
