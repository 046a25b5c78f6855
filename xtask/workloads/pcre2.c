/* Counts the matches of several kinds of pattern in a large text. */
#include "workload.h"
#include "pcre2.h"

int main(int argc, char **argv) {
    static const char *patterns[] = {
        "\\b[a-z]+[A-Z]\\w*\\(", "(?i)select|insert|update|delete", "\\b(\\w+)\\s+\\1\\b",
        "0x[0-9a-fA-F]+|\\d+\\.\\d+", "/\\*[^\\n]*?\\*/",           "(?m)^\\s*(static|const)\\s+(\\w+\\s*\\**\\s*)\\w+",
    };
    size_t size;
    PCRE2_SPTR text = (PCRE2_SPTR)slurp(argv[1], &size);
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        int error;
        size_t at, count = 0;
        pcre2_code *code = pcre2_compile((PCRE2_SPTR)patterns[i], PCRE2_ZERO_TERMINATED, 0, &error, &at, NULL);
        CHECK(code);
        pcre2_match_data *match = pcre2_match_data_create_from_pattern(code, NULL);
        for (at = 0; pcre2_match(code, text, size, at, 0, match, NULL) > 0; count++)
            at = pcre2_get_ovector_pointer(match)[1];
        printf("%zu\n", count);
    }
    return 0;
}
