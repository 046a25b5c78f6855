/* The noreturn macro (C17 7.23). */
#ifndef _BRISKCC_STDNORETURN_H
#define _BRISKCC_STDNORETURN_H
#define noreturn _Noreturn
#endif
