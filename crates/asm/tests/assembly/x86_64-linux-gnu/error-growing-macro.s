# error: 5: Invalid: the expansion is longer than 16 MiB
.macro twice text:vararg
twice \text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text\text
.endm
twice x
