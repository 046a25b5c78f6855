// flags: -fshort-wchar
#include <stddef.h>

_Static_assert(_Generic(L'a', unsigned short: 1) && _Generic((wchar_t)0, unsigned short: 1) && __WCHAR_MAX__ == 65535, "");
#if L'a' - 'b' < 0
#error "wchar_t is unsigned"
#endif

int main(void) {
    wchar_t text[] = L"a" "\U0001F600";
    return !(sizeof text == 8 && text[1] == 0xd83d && text[2] == 0xde00);
}
