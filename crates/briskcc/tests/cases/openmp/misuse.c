// flags: -fopenmp
int global, own;
#pragma omp threadprivate(own)
#pragma omp declare simd // error: '#pragma omp declare simd' is not supported
#pragma omp barrier // error: allowed only among a function's statements

void directives(int n) {
#pragma omp target // error: '#pragma omp target' is not supported
    n++;
#pragma omp parallel loop // error: 'loop' is not supported in '#pragma omp parallel'
    n++;
#pragma omp parallel nowait // error: 'nowait' is not valid for '#pragma omp parallel'
    n++;
#pragma omp parallel if (n) if (n) // error: too many 'if' clauses
    n++;
#pragma omp parallel num_threads(1.5) // error: needs an integer
    n++;
#pragma omp parallel for lastprivate(conditional: n) // error: the modifier 'conditional' is not supported
    for (int i = 0; i < 9; i++) n = i;
#pragma omp section // error: directly inside 'sections'
    n++;
    if (n)
#pragma omp barrier // error: needs braces
}

void variables(int n, float f) {
    const int fixed = 1;
#pragma omp parallel private(missing) // error: 'missing' undeclared
    ;
#pragma omp parallel private(n) shared(n) // error: more than once
    ;
#pragma omp parallel private(fixed) // error: is 'const'
    ;
#pragma omp parallel shared(own) // error: is 'threadprivate'
    ;
#pragma omp parallel copyin(global) // error: must be 'threadprivate'
    ;
#pragma omp parallel reduction(^: f) // error: no reduction '^' for 'f'
    ;
#pragma omp parallel for default(none) shared(n) // error: 'global' is not listed
    for (int i = 0; i < n; i++) global = fixed + own + sizeof f;
#pragma omp for reduction(+: n) // error: private in the enclosing region
    for (int i = 0; i < 9; i++) n++;
#pragma omp threadprivate(n) // error: automatic variable
#pragma omp threadprivate(global) // error: after its first use
}

void loops(int n) {
    int i;
#pragma omp for
    while (n) n--; // error: a 'for' loop must follow
#pragma omp for
    for (; i < n; i++) ; // error: must start by setting one variable
#pragma omp for
    for (i = 0; i * i < n; i++) ; // error: must compare its variable
#pragma omp for
    for (i = 1; i < n; i *= 2) ; // error: must add an integer
#pragma omp for
    for (double d = 0; d < n; d++) ; // error: integer or a pointer
#pragma omp for collapse(2)
    for (i = 0; i < n; i++)
        for (int j = 0; j < i; j++) ; // error: depend on 'i' are not supported
#pragma omp for collapse(2)
    for (i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) ;
        global++; // error: perfectly nested
    }
#pragma omp atomic
    n = global + 1; // error: does not have a form
}

void nesting(int n) {
#pragma omp for
    for (int i = 0; i < n; i++) {
#pragma omp barrier // error: 'barrier' cannot be closely nested inside 'for'
#pragma omp ordered // error: with an 'ordered' clause
        ;
    }
#pragma omp critical
#pragma omp critical // error: of the same name
    ;
}

int jumps(int n) {
    goto inside; // error: cannot jump into or out of
#pragma omp parallel
    {
    inside:
        return 1; // error: cannot jump into or out of
    }
#pragma omp for
    for (int i = 0; i < n; i++)
        if (i) break; // error: cannot jump into or out of
    switch (n) { // error: cannot jump into or out of
#pragma omp single
        {
        case 1:;
        }
    }
    return 0;
}
