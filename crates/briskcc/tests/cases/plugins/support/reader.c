/* Prints all that a plugin can read of the functions and objects that have the attribute `shown`. */
#include <brisk-plugin.h>
#include <stdio.h>

static void show(brisk *b, brisk_handle node) {
    int64_t value;
    printf("(%s", b->kind(b, node));
    if (b->text(b, node))
        printf(" '%s'", b->text(b, node));
    else if (*b->name(b, node))
        printf(" %s", b->name(b, node));
    if (b->integer(b, node, &value))
        printf(" %ld", (long)value);
    if (b->attribute(b, node, "shown"))
        show(b, b->attribute(b, node, "shown"));
    for (size_t at = 0; b->child(b, node, at); at++)
        show(b, b->child(b, node, at));
    printf(")");
}

static void function(brisk *b, brisk_handle function, void *level) {
    printf("%s %s:%u ", (char *)level, b->file(b, function), b->line(b, function));
    show(b, function);
    printf("\n");
}

static void blocks(brisk *b, brisk_handle function, void *data) {
    brisk_handle entry = b->child(b, function, 0), end = 0;
    for (size_t at = 0; b->child(b, entry, at); at++)
        end = b->child(b, entry, at);
    printf("%s at %u of %s, %s\n", b->kind(b, end), b->line(b, end), b->kind(b, b->definition(b, b->child(b, end, 0))),
           b->successor(b, entry, 1) && !b->successor(b, entry, 2) ? "two ways" : "not two ways");
}

static void unit(brisk *b, brisk_handle unit, void *data) {
    brisk_handle symbol;
    for (size_t at = 0; (symbol = b->child(b, unit, at)); at++) {
        printf("%s %s%s%s %d ", b->name(b, symbol), b->is(b, symbol, "public") ? "public" : "static",
               b->is(b, symbol, "defined") ? " defined" : "", b->attribute(b, symbol, "shown") ? " shown" : "", (int)b->size_of(b, symbol));
        show(b, b->type_of(b, symbol));
        printf("\n");
    }
}

BRISK_PLUGIN(b) {
    b->add_attribute(b, "shown");
    b->add_pass(b, "blocks", BRISK_IR, BRISK_AFTER, "lower", blocks, 0);
    b->add_pass(b, "second", BRISK_TREE, BRISK_AFTER, "parse", function, "tree");
    b->add_pass(b, "first", BRISK_UNIT, BRISK_BEFORE, "second", unit, 0);
}
