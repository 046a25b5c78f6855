# error: 3: UnknownAssembly: unknown instruction in 'frobnicate %eax'
nop
frobnicate %eax
