# error: 3: Invalid: macros or included files are nested too deeply
.macro again; again; .endm
again
