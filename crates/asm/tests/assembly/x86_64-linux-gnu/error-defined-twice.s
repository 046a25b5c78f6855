# error: 3: Invalid: symbol 'a' is already defined
a: nop
a: nop
