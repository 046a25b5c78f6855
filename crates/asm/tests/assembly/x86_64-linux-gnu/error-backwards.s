# error: 3: Invalid: '.org' cannot move backwards
.quad 0
.org 4
