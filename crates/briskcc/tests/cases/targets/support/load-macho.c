/* Runs a Mach-O executable on Linux, on one thread, with Linux's C library in the place of libSystem. That tries
   its code, calling convention and relocations, and nothing of macOS. It must be linked with -no_fixup_chains. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct command { uint32_t kind, size; };
struct segment { struct command command; char name[16]; uint64_t address, size, offset, file_size; uint32_t rights[2], sections, flags; };
struct section { char names[32]; uint64_t address, size; uint32_t others[4], flags, reserved[3]; };
struct binding { struct command command; struct { uint32_t offset, size; } rebase, eager, weak, lazy; };
struct thread_local { void *getter; uint64_t key, offset; };
enum { SEGMENT = 0x19, BINDING = 0x80000022, MAIN = 0x80000028 };
enum { CONSTRUCTORS = 9, THREAD_DATA = 0x11, THREAD_ZEROS = 0x12, THREAD_VARIABLES = 0x13 };

/* A getter changes no other register. The key holds the answer. */
extern char get_thread_local[];
#ifdef __aarch64__
__asm__(".text\nget_thread_local: ldr x0, [x0, 8]\nret");
#else
__asm__(".text\nget_thread_local: movq 8(%rdi), %rax\nret");
#endif

static unsigned char file[1 << 26];
static uint64_t segments[16];

static uint64_t number(unsigned char **at, int is_signed) {
    uint64_t value = 0;
    int shift = 0;
    do value |= (uint64_t)(**at & 127) << shift, shift += 7; while (*(*at)++ & 128);
    return is_signed && shift < 64 && (*at)[-1] & 64 ? value | -1ul << shift : value;
}

static void bind_all(unsigned char *at, size_t size) {
    uint64_t place = 0, target = 0, addend = 0;
    for (unsigned char *end = at + size; at < end;) {
        uint64_t small = *at & 15, count = 0, skip = 0;
        switch (*at++ >> 4) {
        case 2: number(&at, 0); break;
        case 4: target = (uint64_t)dlsym(RTLD_DEFAULT, (char *)at + 1), at += strlen((char *)at) + 1; break;
        case 6: addend = number(&at, 1); break;
        case 7: place = segments[small] + number(&at, 0); break;
        case 8: place += number(&at, 0); break;
        case 9: count = 1; break;
        case 10: count = 1, skip = number(&at, 0); break;
        case 11: count = 1, skip = small * 8; break;
        case 12: count = number(&at, 0), skip = number(&at, 0); break;
        }
        for (; count--; place += 8 + skip) memcpy((void *)place, &(uint64_t){ target + addend }, 8);
    }
}

int main(int count, char **words) {
    FILE *input = fopen(words[1], "rb");
    if (!input || !fread(file, 1, sizeof file, input)) return perror(words[1]), 125;
    struct section *special[256] = { 0 };
    struct command *command = (void *)(file + 32);
    uint64_t entry = 0;
    for (int left = ((uint32_t *)file)[4], next = 0; left--; command = (void *)command + command->size) {
        struct segment *segment = (void *)command;
        struct binding *binding = (void *)command;
        if (command->kind == SEGMENT && (segments[next++] = segment->address)) {
            int rights = PROT_READ | PROT_WRITE | PROT_EXEC, flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
            char *start = mmap((void *)segment->address, segment->size, rights, flags, -1, 0);
            if (start == MAP_FAILED) return perror("mmap"), 125;
            memcpy(start, file + segment->offset, segment->file_size);
            __builtin___clear_cache(start, start + segment->file_size);
            for (struct section *first = (void *)(segment + 1), *each = first + segment->sections; each-- > first;)
                special[each->flags & 255] = each;
        } else if (command->kind == BINDING) {
            bind_all(file + binding->eager.offset, binding->eager.size);
            bind_all(file + binding->lazy.offset, binding->lazy.size);
        } else if (command->kind == MAIN) {
            entry = *(uint64_t *)(command + 1);
        }
    }
#define EACH(type, each, kind) \
    for (type *each = special[kind] ? (void *)special[kind]->address : 0; each && (uint64_t)each < special[kind]->address + special[kind]->size; each++)
    EACH(struct thread_local, variable, THREAD_VARIABLES) {
        variable->getter = get_thread_local;
        variable->key = (special[THREAD_DATA] ?: special[THREAD_ZEROS])->address + variable->offset;
    }
    typedef void (*Constructor)(void);
    EACH(Constructor, constructor, CONSTRUCTORS) (*constructor)();
    exit(((int (*)(int, char **))(segments[1] + entry))(count - 1, words + 1));
}
