/* Makes the mistake that its first argument names. */
#include <brisk-plugin.h>
#include <string.h>

#define WHEN(name) if (b->argument(b, name))

static brisk_handle kept;

static brisk_handle find(brisk *b, brisk_handle node, const char *kind) {
    brisk_handle found = strcmp(b->kind(b, node), kind) ? 0 : node, child;
    for (size_t at = 0; !found && (child = b->child(b, node, at)); at++)
        found = find(b, child, kind);
    return found;
}

static void tree(brisk *b, brisk_handle function, void *data) {
    brisk_handle i32 = b->type(b, "i32"), one = b->constant(b, i32, 1), call = find(b, function, "call");
    WHEN("zero") b->child(b, 0, 0);
    WHEN("forged") b->kind(b, 12345);
    WHEN("past") b->kind(b, one + 1000);
    WHEN("stale") kept = kept ? b->child(b, kept, 0) : b->child(b, function, 0);
    WHEN("kind") b->pointer_to(b, one);
    WHEN("null") b->find_symbol(b, 0);
    WHEN("types") b->binary(b, b->real(b, 1), "<<", one);
    WHEN("assign") b->binary(b, one, "=", one);
    WHEN("count") b->call(b, function, 0, 0);
    WHEN("setup") b->add_attribute(b, "late");
    WHEN("undefined") b->add_function(b, "added", b->function_type(b, i32, 0, 0, 0), 0);
    WHEN("twice") b->add_global(b, "outer", i32, 0, BRISK_PUBLIC);
    WHEN("foreign") b->define(b, b->add_function(b, "added", b->function_type(b, i32, 0, 0, 0), 0), b->parameter(b, function, 0));
    WHEN("huge") for (int round = 0; round < 64; round++) one = b->binary(b, one, "+", one);
    WHEN("error") b->report(b, BRISK_ERROR, function, "no\033[2J");
    if (call) {
        WHEN("cycle") b->replace(b, b->child(b, call, 1), b->unary(b, "-", call));
        WHEN("label") b->remove(b, find(b, function, "label"));
        WHEN("copy") b->at_entry(b, find(b, function, "label"));
    }
}

static void ir(brisk *b, brisk_handle function, void *data) {
    brisk_handle call = find(b, function, "call");
    WHEN("dropped") b->at_entry(b, b->unary(b, "&", b->find_symbol(b, "inner")));
    if (call) {
        WHEN("early") b->at_entry(b, b->call(b, b->symbol(b, call), &call, 1));
        WHEN("used") b->remove(b, call);
    }
}

BRISK_PLUGIN(b) {
    b->add_pass(b, "on-tree", BRISK_TREE, BRISK_AFTER, "parse", tree, 0);
    b->add_pass(b, "on-ir", BRISK_IR, BRISK_AFTER, b->argument(b, "after") ? b->argument(b, "after") : "lower", ir, 0);
    WHEN("early-call") b->unit(b);
    WHEN("tree-late") b->add_pass(b, "late", BRISK_TREE, BRISK_AFTER, "inline", tree, 0);
    WHEN("same-name") b->add_pass(b, "on-tree", BRISK_IR, BRISK_AFTER, "inline", ir, 0);
}
