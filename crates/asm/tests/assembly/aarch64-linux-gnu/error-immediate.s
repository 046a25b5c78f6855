# error: 2: UnknownAssembly: an operand is out of range
	add x0, x1, #4097
