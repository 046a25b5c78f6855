/* Counts the calls of each function, and has the program list them when it exits.
 *
 *     briskcc -shared -fPIC call-counter.c -o counter.so
 *     briskcc -fplugin=./counter.so program.c && ./a.out
 *
 * The list goes to standard error, or to the descriptor that -fplugin-arg-counter-fd=N names. A function with
 * __attribute__((uncounted)) is left out. The counters are plain, so threads may lose counts.
 */
#include <brisk-plugin.h>
#include <stdlib.h>

struct counted {
    brisk_handle function, counter;
    struct counted *next;
};

/* The functions of the unit that is being compiled, the latest first. */
static struct counted *all;
static int descriptor = 2;

/* Makes `counter += 1` the first thing that a function does. */
static void count(brisk *b, brisk_handle function, void *data) {
    /* The C library's headers have inline functions that exist only under optimization. */
    if (b->attribute(b, function, "uncounted") || b->is(b, function, "system"))
        return;
    struct counted *entry = malloc(sizeof *entry);
    if (!entry) {
        b->report(b, BRISK_ERROR, function, "out of memory");
        return;
    }
    brisk_handle u64 = b->type(b, "u64");
    *entry = (struct counted){function, b->add_global(b, "calls", u64, 0, 0), all};
    all = entry;
    b->at_entry(b, b->binary(b, entry->counter, "+=", b->constant(b, u64, 1)));
}

/* Adds a destructor that does `if (counter) dprintf(descriptor, "%s %lu\n", name, counter)` for each function. */
static void list(brisk *b, brisk_handle unit, void *data) {
    size_t total = 0;
    for (struct counted *entry = all; entry; entry = entry->next)
        total++;
    brisk_handle *lines = calloc(total + 1, sizeof *lines);
    if (!lines) {
        b->report(b, BRISK_ERROR, unit, "out of memory");
        return;
    }
    brisk_handle i32 = b->type(b, "i32"), fixed[] = {i32, b->type(b, "ptr")};
    brisk_handle print = b->declare(b, "dprintf", b->function_type(b, i32, fixed, 2, 1));
    brisk_handle output = b->constant(b, i32, descriptor), format = b->string(b, "%s %lu\n");
    for (size_t at = total; at-- > 0;) {
        struct counted *entry = all;
        brisk_handle arguments[] = {output, format, b->string(b, b->name(b, entry->function)), entry->counter};
        lines[at] = b->if_else(b, entry->counter, b->call(b, print, arguments, 4), 0);
        all = entry->next;
        free(entry);
    }
    brisk_handle type = b->function_type(b, b->type(b, "void"), 0, 0, 0);
    b->define(b, b->add_function(b, "list_calls", type, BRISK_DESTRUCTOR), b->block(b, lines, total));
    free(lines);
}

BRISK_PLUGIN(b) {
    if (b->argument(b, "fd"))
        descriptor = atoi(b->argument(b, "fd"));
    b->add_attribute(b, "uncounted");
    b->add_pass(b, "count-calls", BRISK_TREE, BRISK_AFTER, "parse", count, 0);
    b->add_pass(b, "list-calls", BRISK_UNIT, BRISK_AFTER, "count-calls", list, 0);
}
