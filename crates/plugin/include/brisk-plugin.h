/* The interface of briskcc's plugins. docs/plugins.md is its manual.
 *
 *     #include <brisk-plugin.h>
 *
 *     static void greet(brisk *b, brisk_handle function, void *data) {
 *         b->report(b, BRISK_NOTE, function, b->name(b, function));
 *     }
 *
 *     BRISK_PLUGIN(b) {
 *         b->add_pass(b, "greet", BRISK_TREE, BRISK_AFTER, "parse", greet, 0);
 *     }
 *
 * A plugin links against nothing: every function comes in the table `brisk`, and takes that as its first argument.
 * A mistake in a call becomes an error of the compilation. That call and all later ones do nothing, and give
 * zero or an empty string.
 */
#ifndef BRISK_PLUGIN_H
#define BRISK_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

/* A compiler loads a plugin of its own major version, and of its own minor version or an earlier one. */
#define BRISK_PLUGIN_MAJOR 1
#define BRISK_PLUGIN_MINOR 0

/* Names a part of the program, or code that the plugin has built. Zero is none. Handles of the unit, of symbols,
 * of types and of fields last until the unit ends; all others, and strings, until the pass returns. */
typedef uint64_t brisk_handle;

typedef struct brisk brisk;
typedef void brisk_pass(brisk *b, brisk_handle function_or_unit, void *data);

enum { BRISK_UNIT, BRISK_TREE, BRISK_IR };
enum { BRISK_BEFORE, BRISK_AFTER };
enum { BRISK_NOTE, BRISK_WARNING, BRISK_ERROR };
enum { BRISK_PUBLIC = 1, BRISK_WEAK = 2, BRISK_THREAD_LOCAL = 4, BRISK_CONSTRUCTOR = 8, BRISK_DESTRUCTOR = 16 };

struct brisk {
    /* The command line. `argument` is the VALUE of -fplugin-arg-NAME-KEY=VALUE, or null if there is no such KEY;
     * `argument_key` lists the keys, and ends with null. These strings last. */
    const char *(*argument)(brisk *, const char *key);
    const char *(*argument_key)(brisk *, size_t index);

    /* Only while the plugin starts. */
    void (*add_attribute)(brisk *, const char *name);
    void (*add_pass)(brisk *, const char *name, int level, int side, const char *anchor, brisk_pass *run, void *data);

    /* `where` may be zero. While the plugin starts, any report stops the compiler. */
    void (*report)(brisk *, int severity, brisk_handle where, const char *message);

    /* Reading. `child`, `parameter` and `successor` give zero past the last. */
    brisk_handle (*unit)(brisk *);
    const char *(*kind)(brisk *, brisk_handle);
    const char *(*name)(brisk *, brisk_handle);
    brisk_handle (*child)(brisk *, brisk_handle, size_t index);
    brisk_handle (*parameter)(brisk *, brisk_handle function_or_block, size_t index);
    brisk_handle (*successor)(brisk *, brisk_handle block, size_t index);
    /* The instruction that computes an operand, or zero. */
    brisk_handle (*definition)(brisk *, brisk_handle operand);
    brisk_handle (*type_of)(brisk *, brisk_handle);
    uint64_t (*size_of)(brisk *, brisk_handle);
    int (*is)(brisk *, brisk_handle, const char *property);
    /* Whether it is an integer constant. If so, its low 64 bits go to `*value`. */
    int (*integer)(brisk *, brisk_handle, int64_t *value);
    /* The text of a string constant or of an attribute's argument, or null. */
    const char *(*text)(brisk *, brisk_handle);
    /* The symbol that it names, points to or calls, or zero. */
    brisk_handle (*symbol)(brisk *, brisk_handle);
    brisk_handle (*find_symbol)(brisk *, const char *name);
    brisk_handle (*attribute)(brisk *, brisk_handle, const char *name);
    const char *(*file)(brisk *, brisk_handle);
    uint32_t (*line)(brisk *, brisk_handle);

    /* Types. The names are void, bool, i8 to i64, u8 to u64, f32, f64 and ptr. */
    brisk_handle (*type)(brisk *, const char *name);
    brisk_handle (*pointer_to)(brisk *, brisk_handle type);
    brisk_handle (*array_of)(brisk *, brisk_handle type, uint64_t length);
    brisk_handle (*function_type)(brisk *, brisk_handle result, const brisk_handle *parameters, size_t count, int variadic);

    /* Expressions, with C's operators and conversions. Symbols, and the program's own expressions and values, can be operands. */
    brisk_handle (*constant)(brisk *, brisk_handle type, int64_t value);
    brisk_handle (*real)(brisk *, double value);
    brisk_handle (*string)(brisk *, const char *text);
    brisk_handle (*local)(brisk *, brisk_handle function, brisk_handle type);
    brisk_handle (*unary)(brisk *, const char *op, brisk_handle operand);
    brisk_handle (*binary)(brisk *, brisk_handle left, const char *op, brisk_handle right);
    brisk_handle (*choose)(brisk *, brisk_handle condition, brisk_handle then, brisk_handle otherwise);
    brisk_handle (*convert)(brisk *, brisk_handle type, brisk_handle operand);
    brisk_handle (*member)(brisk *, brisk_handle record, const char *name);
    brisk_handle (*call)(brisk *, brisk_handle callee, const brisk_handle *arguments, size_t count);

    /* Statements. An expression is one too. `otherwise` and `value` may be zero. */
    brisk_handle (*block)(brisk *, const brisk_handle *statements, size_t count);
    brisk_handle (*if_else)(brisk *, brisk_handle condition, brisk_handle then, brisk_handle otherwise);
    brisk_handle (*while_do)(brisk *, brisk_handle condition, brisk_handle body);
    brisk_handle (*return_from)(brisk *, brisk_handle function, brisk_handle value);

    /* Symbols. A global's `value` is zero, or a number, a string or a symbol's address. */
    brisk_handle (*declare)(brisk *, const char *name, brisk_handle type);
    brisk_handle (*add_global)(brisk *, const char *name, brisk_handle type, brisk_handle value, int flags);
    brisk_handle (*add_function)(brisk *, const char *name, brisk_handle type, int flags);
    void (*define)(brisk *, brisk_handle function, brisk_handle body);
    /* Keeps a static symbol as it is, so that passes after inlining may refer to it. */
    void (*keep)(brisk *, brisk_handle symbol);

    /* Edits of the function that the pass was given. They take effect when it returns. */
    void (*insert)(brisk *, int side, brisk_handle where, brisk_handle code);
    void (*at_entry)(brisk *, brisk_handle code);
    void (*at_exit)(brisk *, brisk_handle code);
    void (*replace)(brisk *, brisk_handle old, brisk_handle code);
    void (*remove)(brisk *, brisk_handle old);
};

#ifdef __cplusplus
#define BRISK_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define BRISK_EXPORT extern __attribute__((visibility("default")))
#endif

BRISK_EXPORT const uint32_t brisk_plugin_version;
BRISK_EXPORT void brisk_plugin_start(brisk *);

/* Begins the definition of the function that starts the plugin. It runs once, before any source is read. */
#define BRISK_PLUGIN(b)                                                                  \
    const uint32_t brisk_plugin_version = BRISK_PLUGIN_MAJOR << 16 | BRISK_PLUGIN_MINOR; \
    void brisk_plugin_start(brisk *b)

#endif
