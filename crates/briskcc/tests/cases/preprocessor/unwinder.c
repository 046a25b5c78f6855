#include <unwind.h>

_Static_assert(sizeof(struct _Unwind_Exception) == 32 && _Alignof(struct _Unwind_Exception) == 16, "layout");

static _Unwind_Reason_Code look(struct _Unwind_Context *frame, void *wanted) {
    if (_Unwind_FindEnclosingFunction((void *)_Unwind_GetIP(frame)) == *(void **)wanted) *(void **)wanted = 0;
    return _URC_NO_REASON;
}

int main(void) {
    void *wanted = main;
    return _Unwind_Backtrace(look, &wanted) != _URC_END_OF_STACK || wanted;
}
