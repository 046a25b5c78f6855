#include <string.h>

int main(void) {
    int größe = 1, \u00e9 = 2;
    static const unsigned short pair[] = u"a\U0001F600";
    if (gr\u00f6\u00dfe + é != 3 || strcmp("\u00e9\101\x42\e", "\xc3\xa9" "AB\33"))
        return 1;
    if (sizeof pair != 8 || pair[1] != 0xd83d || pair[2] != 0xde00 || L"é"[0] != 0xe9 || U'\xffffffff' < 1)
        return 2;
    if (strcmp(R"x(a\n")x", "a\\n\"") || '\377' != -1 || 8388607 + 1 != 8388608 || 010 != 8 || 0x1.8p1 != 3)
        return 3;
    return 0;
}
