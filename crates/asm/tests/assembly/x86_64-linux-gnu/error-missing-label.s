# error: 0: Invalid: '.Lnowhere' is used but never defined
jmp .Lnowhere
