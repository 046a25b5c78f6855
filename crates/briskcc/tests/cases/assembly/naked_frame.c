// refused: this naked function needs a frame
void use(int *);
__attribute__((naked)) void function(void) {
    int local;
    use(&local);
}
