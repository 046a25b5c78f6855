// The function's first instruction is a jump, into the middle of the loop that its recursion becomes.
int descend(int from) {
    if (from & 1) return descend(from - 1);
    return from ? descend(from - 2) : 0;
}

int main(void) {
    int (*volatile call)(int) = descend;
    return call(7);
}
