# error: 2: UnknownAssembly: a REX prefix
movb %ah, %sil
