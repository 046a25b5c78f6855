/* A call of one of these does nothing, and is an error in a function that may not use the extension. */
#define __brisk_extension(name) \
    extern __inline __attribute__((__gnu_inline__, __always_inline__, __target__("+" #name))) void __brisk_needs_##name(void) {}
__brisk_extension(crc)
__brisk_extension(rdma)
__brisk_extension(dotprod)
__brisk_extension(aes)
__brisk_extension(sha2)
__brisk_extension(sha3)
