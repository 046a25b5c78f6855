# error: 2: UnknownAssembly: the operands do not fit
movl %eax, %rbx
