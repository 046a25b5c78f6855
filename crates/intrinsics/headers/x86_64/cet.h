/* For assembly files: _CET_ENDBR for the start of a function, and the note that -fcf-protection asks for. */
#ifdef __ASSEMBLER__

#if defined __CET__ && __CET__ & 1
#define _CET_ENDBR endbr64
#else
#define _CET_ENDBR
#endif

#if defined __CET__ && defined __ELF__
.pushsection .note.gnu.property, "a"
.balign 8
.long 4, 16, 5
.asciz "GNU"
.long 0xc0000002, 4, __CET__ & 3, 0
.popsection
#endif

#endif
