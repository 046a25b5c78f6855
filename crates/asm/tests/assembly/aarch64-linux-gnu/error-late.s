# error: 2: Invalid: 5000 does not fit the instruction
	cmp x0, #later
later = 5000
