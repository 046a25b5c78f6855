#undef __SIZEOF_WCHAR_T__
#define __SIZEOF_WCHAR_T__ 2
#undef __WCHAR_MAX__
#define __WCHAR_MAX__ 0xffff
#undef __WCHAR_MIN__
#define __WCHAR_MIN__ 0
#undef __WCHAR_TYPE__
#define __WCHAR_TYPE__ short unsigned int
#undef __WCHAR_WIDTH__
#define __WCHAR_WIDTH__ 16
