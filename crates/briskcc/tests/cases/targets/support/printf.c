/* The printf family for a program that load-macho runs on AArch64, where Apple passes every variadic argument on the stack. */
#ifdef __aarch64__
struct linux_list { char *stack, *tops[2]; int offsets[2]; };
#define FORWARD(name, parameters, ...) \
    int v##name(); \
    int name parameters { \
        __builtin_va_list list; \
        __builtin_va_start(list, format); \
        return v##name(__VA_ARGS__, &(struct linux_list){ list }); \
    }
FORWARD(printf, (const char *format, ...), format)
FORWARD(fprintf, (void *file, const char *format, ...), file, format)
FORWARD(sprintf, (char *text, const char *format, ...), text, format)
FORWARD(snprintf, (char *text, unsigned long size, const char *format, ...), text, size, format)
#endif
