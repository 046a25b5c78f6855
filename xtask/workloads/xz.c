#include "workload.h"
#include "lzma.h"

int main(int argc, char **argv) {
    size_t size;
    uint8_t *text = (uint8_t *)slurp(argv[1], &size), *packed = malloc(2 * size), *back = malloc(size);
    for (uint32_t preset = 1; preset <= 4; preset += 3) {
        size_t part = size / preset, packed_size = 0, read = 0, back_size = 0;
        uint64_t limit = UINT64_MAX;
        CHECK(lzma_easy_buffer_encode(preset, LZMA_CHECK_SHA256, NULL, text, part, packed, &packed_size, 2 * size) == LZMA_OK);
        CHECK(lzma_stream_buffer_decode(&limit, 0, NULL, packed, &read, packed_size, back, &back_size, size) == LZMA_OK);
        CHECK(back_size == part && memcmp(text, back, part) == 0);
        printf("%zu\n", packed_size);
    }
    return 0;
}
