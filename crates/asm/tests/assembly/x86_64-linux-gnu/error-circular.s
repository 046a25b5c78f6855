# error: 4: Invalid: a symbol is defined in terms of itself
a = b
b = a
.long a
