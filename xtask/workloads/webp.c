/* Draws a picture with gradients, edges and noise, and takes it through both codecs and back. */
#include "workload.h"
#include "src/webp/decode.h"
#include "src/webp/encode.h"

enum { WIDTH = 1200, HEIGHT = 900 };

static void decode(const uint8_t *data, size_t size, int rounds) {
    unsigned hash = 0;
    while (rounds--) {
        int width, height;
        uint8_t *pixels = WebPDecodeRGB(data, size, &width, &height);
        CHECK(pixels && width == WIDTH && height == HEIGHT);
        for (int i = 0; i < 3 * WIDTH * HEIGHT; i += 97) hash = hash * 31 + pixels[i];
        WebPFree(pixels);
    }
    printf("%zu %u\n", size, hash);
}

int main(void) {
    uint8_t *picture = malloc(3 * WIDTH * HEIGHT), *at = picture, *data;
    unsigned noise = 1;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            noise = noise * 1664525 + 1013904223;
            int ring = ((x - 500) * (x - 500) + (y - 400) * (y - 400)) / 900, grain = y > 450 ? noise >> 29 : 0;
            *at++ = x / 6 + grain;
            *at++ = ring % 2 ? 200 - y / 5 : 40 + grain;
            *at++ = (x / 50 + y / 50) % 2 * 120 + ring % 100;
        }
    for (int quality = 40; quality < 100; quality += 25) {
        size_t size = WebPEncodeRGB(picture, WIDTH, HEIGHT, 3 * WIDTH, quality, &data);
        decode(data, size, 5);
    }
    size_t size = WebPEncodeLosslessRGB(picture, WIDTH, HEIGHT, 3 * WIDTH, &data);
    decode(data, size, 5);
    return 0;
}
