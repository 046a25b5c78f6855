/* An extern thread-local may live in a shared library. */
// library: link_extern_tls.c
extern _Thread_local int depth;
int *depth_address(void);
#ifdef LIBRARY
_Thread_local int depth = 40;
int *depth_address(void) { return &depth; }
#endif
#ifndef LIBRARY
int main(void) {
    depth += 2;
    return depth_address() == &depth && *depth_address() == 42 ? 0 : 1;
}
#endif
