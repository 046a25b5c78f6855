/* Variable arguments in a function of either calling convention. */
#include <stdarg.h>

typedef __builtin_ms_va_list ms_va_list;
#define __ms_va_start(list, last) __builtin_ms_va_start(list, last)
#define __ms_va_arg(list, type) __builtin_va_arg(list, type)
#define __ms_va_copy(to, from) __builtin_ms_va_copy(to, from)
#define __ms_va_end(list) __builtin_ms_va_end(list)

typedef __builtin_sysv_va_list sysv_va_list;
#define __sysv_va_start(list, last) __builtin_sysv_va_start(list, last)
#define __sysv_va_arg(list, type) __builtin_va_arg(list, type)
#define __sysv_va_copy(to, from) __builtin_sysv_va_copy(to, from)
#define __sysv_va_end(list) __builtin_sysv_va_end(list)
