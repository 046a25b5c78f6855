// flags: -masm=intel
#include "support/check.h"

long global[2] = {1, 2};

int main(int count, char **arguments) {
    short local[3] = {5, 6, 7};
    int sum;
    asm("{addq %1, %0|add %0, %1}" : "+m"(global[1]) : "i"(40));
    asm("movsx %0, %1\n\tadd %0, %k2" : "=&r"(sum) : "m"(local[count]), "r"(global[1]));
    CHECK(sum == 48);
}
