__thread int general = 10, initial = 20;
static __thread int hidden = 30;

int bump(int by) {
    general += by, initial += by;
    return hidden += by;
}
