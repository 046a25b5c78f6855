/* Common definitions (C23 7.21). The C library asks for single ones with __need_NAME.
   The guards have gcc's names, since other headers test and set them. */
#if !defined __need_size_t && !defined __need_ptrdiff_t && !defined __need_wchar_t \
    && !defined __need_wint_t && !defined __need_NULL && !defined _STDDEF_H
#define _STDDEF_H
#define _STDDEF_H_
#define __need_size_t
#define __need_ptrdiff_t
#define __need_wchar_t
#define __need_NULL
#undef offsetof
#define offsetof(type, member) __builtin_offsetof(type, member)
#if defined __STDC_VERSION__ && __STDC_VERSION__ >= 201112L && !defined __DEFINED_max_align_t
#define __DEFINED_max_align_t
#ifdef __APPLE__
typedef long double max_align_t;
#else
typedef struct {
    long long __long_long;
    long double __long_double;
} max_align_t;
#endif
#endif
#if defined __STDC_VERSION__ && __STDC_VERSION__ > 201710L
#define __STDC_VERSION_STDDEF_H__ 202311L
typedef __typeof__(nullptr) nullptr_t;
#define unreachable() __builtin_unreachable()
#endif
#endif

#ifdef __need_size_t
#undef __need_size_t
#if !defined _SIZE_T && !defined __DEFINED_size_t
#define _SIZE_T
#define __DEFINED_size_t
#define __size_t
typedef __SIZE_TYPE__ size_t;
#endif
#endif

#ifdef __need_ptrdiff_t
#undef __need_ptrdiff_t
#if !defined _PTRDIFF_T && !defined __DEFINED_ptrdiff_t
#define _PTRDIFF_T
#define __DEFINED_ptrdiff_t
typedef __PTRDIFF_TYPE__ ptrdiff_t;
#endif
#endif

#ifdef __need_wchar_t
#undef __need_wchar_t
#if !defined _WCHAR_T && !defined __DEFINED_wchar_t
#define _WCHAR_T
#define __DEFINED_wchar_t
typedef __WCHAR_TYPE__ wchar_t;
#endif
#endif

#ifdef __need_wint_t
#undef __need_wint_t
#if !defined _WINT_T && !defined __DEFINED_wint_t
#define _WINT_T
#define __DEFINED_wint_t
typedef __WINT_TYPE__ wint_t;
#endif
#endif

#ifdef __need_NULL
#undef __need_NULL
#undef NULL
#define NULL ((void *)0)
#endif
