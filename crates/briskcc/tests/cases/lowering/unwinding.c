// flags: -fexceptions -pthread
// stdout: scope 2 1 handler 3 inner 4 outer
#include <pthread.h>
#include <stdio.h>

static void say(const char **text) { printf("%s", *text); }
static int say_number(int *number) { return printf("%d ", *number); }
static void handler(void *text) { printf("%s", (char *)text); }

static void leave(int depth) {
    int number __attribute__((cleanup(say_number))) = 0;
    char room[depth + 1];
    number = snprintf(room, sizeof room, "%s", "") + 3 - depth;
    if (depth == 1) pthread_exit(0);
    leave(depth - 1);
}

static void with_handler(void) {
    int number __attribute__((cleanup(say_number))) = 3;
    pthread_cleanup_push(handler, "handler ");
    leave(2);
    pthread_cleanup_pop(0);
}

static void *thread(void *unused) {
    const char *outer __attribute__((cleanup(say))) = "outer\n";
    int number __attribute__((cleanup(say_number))) = 0;
    { const char *ended __attribute__((cleanup(say))) = "scope "; }
    const char *inner __attribute__((cleanup(say))) = "inner ";
    number = 4;
    with_handler();
    number = 5;
    return unused;
}

int main(void) {
    pthread_t id;
    return pthread_create(&id, 0, thread, 0) || pthread_join(id, 0);
}
