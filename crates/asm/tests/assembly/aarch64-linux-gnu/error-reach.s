# error: 2: Invalid: the label is out of the instruction's reach
	tbz x0, #1, 1f
	.skip 32768
1:
