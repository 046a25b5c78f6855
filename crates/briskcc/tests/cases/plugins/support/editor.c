/* Makes every kind of edit, at the level and the place that its arguments name. */
#include <brisk-plugin.h>
#include <string.h>

#define CALL(callee, ...) b->call(b, callee, (brisk_handle[]){__VA_ARGS__}, sizeof (brisk_handle[]){__VA_ARGS__} / 8)
#define BLOCK(...) b->block(b, (brisk_handle[]){__VA_ARGS__}, sizeof (brisk_handle[]){__VA_ARGS__} / 8)
#define NUMBER(value) b->constant(b, b->type(b, "i32"), value)
#define IS(question, node, text) !strcmp(b->question(b, node), text)

static brisk_handle say(brisk *b, const char *format, brisk_handle value) {
    return CALL(b->find_symbol(b, "printf"), b->string(b, format), value);
}

/* Adds `int triangle(int n) { int sum = start; while (n) { sum += n; n -= 1; } return sum; }`. */
static brisk_handle add_triangle(brisk *b) {
    brisk_handle i32 = b->type(b, "i32"), function = b->add_function(b, "triangle", b->function_type(b, i32, &i32, 1, 0), 0);
    brisk_handle n = b->parameter(b, function, 0), sum = b->local(b, function, i32);
    brisk_handle start = b->add_global(b, "start", b->type(b, "i16"), NUMBER(-100), 0);
    brisk_handle step = BLOCK(b->binary(b, sum, "+=", n), b->binary(b, n, "-=", NUMBER(1)));
    b->define(b, function, BLOCK(b->binary(b, sum, "=", start), b->while_do(b, n, step), b->return_from(b, function, sum)));
    return function;
}

static void edit(brisk *b, brisk_handle function, brisk_handle statement, brisk_handle node) {
    brisk_handle child;
    for (size_t at = 0; (child = b->child(b, node, at)); at++)
        edit(b, function, IS(kind, child, "evaluate") || IS(kind, node, "basic-block") ? child : statement, child);
    if (!IS(kind, node, "call"))
        return;
    if (IS(name, node, "surrounded")) {
        /* It prints the argument, counting down, and then a word. */
        brisk_handle left = b->local(b, function, b->type(b, "u8"));
        brisk_handle loop = b->while_do(b, left, BLOCK(say(b, "%d ", left), b->binary(b, left, "-=", NUMBER(1))));
        b->insert(b, BRISK_BEFORE, statement, BLOCK(b->binary(b, left, "=", b->child(b, node, 1)), loop));
        b->insert(b, BRISK_AFTER, statement, say(b, "%s ", b->string(b, "after")));
    } else if (IS(name, node, "removed")) {
        b->remove(b, statement);
    } else if (IS(name, node, "doubled")) {
        b->replace(b, node, b->binary(b, node, "*", NUMBER(2)));
    } else if (IS(name, node, "replaced")) {
        b->replace(b, node, CALL(add_triangle(b), b->child(b, node, 1)));
    } else if (IS(name, node, "redirected")) {
        brisk_handle target = b->find_symbol(b, "target");
        b->replace(b, b->child(b, node, 0), target);
        brisk_handle argument = b->child(b, node, 1);
        b->replace(b, argument, b->choose(b, b->binary(b, argument, "<", NUMBER(0)), b->unary(b, "-", argument), b->real(b, 0.5)));
    }
}

static void visit(brisk *b, brisk_handle function, void *data) {
    edit(b, function, 0, function);
    brisk_handle traced = b->attribute(b, function, "traced");
    int64_t number;
    if (traced && b->integer(b, b->child(b, traced, 1), &number)) {
        brisk_handle totals = b->find_symbol(b, "totals"), depth = b->member(b, b->binary(b, totals, "[]", NUMBER(1)), "depth");
        b->at_entry(b, say(b, "<%s ", b->string(b, b->text(b, b->child(b, traced, 0)))));
        b->at_exit(b, say(b, "%d> ", b->binary(b, depth, "+=", NUMBER(number))));
    }
}

static void prepare(brisk *b, brisk_handle unit, void *data) {
    b->keep(b, b->find_symbol(b, "target"));
    b->keep(b, b->find_symbol(b, "totals"));
    b->add_global(b, "greeting", b->type(b, "ptr"), b->string(b, "hello"), BRISK_PUBLIC);
}

BRISK_PLUGIN(b) {
    const char *after = b->argument(b, "after"), *anchor = after ? after : b->argument(b, "before");
    b->add_attribute(b, "traced");
    b->add_pass(b, "prepare", BRISK_UNIT, BRISK_AFTER, "parse", prepare, 0);
    b->add_pass(b, "edit", b->argument(b, "tree") ? BRISK_TREE : BRISK_IR, after ? BRISK_AFTER : BRISK_BEFORE, anchor, visit, 0);
}
