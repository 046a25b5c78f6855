# error: 2: UnknownAssembly: the operands do not suit the instruction
	add x0, w1, x2
