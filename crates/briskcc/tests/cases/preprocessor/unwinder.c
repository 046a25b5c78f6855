#include <unwind.h>

_Static_assert(sizeof(struct _Unwind_Exception) == 32 && _Alignof(struct _Unwind_Exception) == 16, "layout");

static _Unwind_Reason_Code look(struct _Unwind_Context *frame, void *wanted) {
    if (_Unwind_FindEnclosingFunction((void *)_Unwind_GetIP(frame)) == *(void **)wanted) *(void **)wanted = 0;
    return _URC_NO_REASON;
}

#ifdef __x86_64__
static _Unwind_Reason_Code find_frame(struct _Unwind_Context *frame, void *wanted) {
    return _Unwind_GetCFA(frame) == (_Unwind_Word)wanted ? _URC_NORMAL_STOP : _URC_NO_REASON;
}
#endif

int main(void) {
#ifdef __x86_64__
    if (_Unwind_Backtrace(find_frame, __builtin_dwarf_cfa()) == _URC_END_OF_STACK) return 2;
#endif
    void *wanted = main;
    return _Unwind_Backtrace(look, &wanted) != _URC_END_OF_STACK || wanted;
}
