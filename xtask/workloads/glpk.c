/* Solves a random sparse linear program by the simplex method and by interior points. */
#include "workload.h"
#include "glpk.h"

enum { ROWS = 700, COLUMNS = 1400, ENTRIES = 12 };

static int random_below(int limit) {
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    return (state >> 8) % limit;
}

int main(void) {
    glp_term_out(GLP_OFF);
    glp_prob *problem = glp_create_prob();
    glp_set_obj_dir(problem, GLP_MAX);
    glp_add_rows(problem, ROWS);
    glp_add_cols(problem, COLUMNS);
    for (int row = 1; row <= ROWS; row++) glp_set_row_bnds(problem, row, GLP_UP, 0, 100 + random_below(900));
    for (int column = 1; column <= COLUMNS; column++) {
        int rows[1 + ENTRIES];
        double values[1 + ENTRIES];
        for (int i = 1; i <= ENTRIES; i++) {
            rows[i] = 1 + (i - 1) * (ROWS / ENTRIES) + random_below(ROWS / ENTRIES);
            values[i] = 1 + random_below(50) / 7.0;
        }
        glp_set_mat_col(problem, column, ENTRIES, rows, values);
        glp_set_col_bnds(problem, column, GLP_LO, 0, 0);
        glp_set_obj_coef(problem, column, 20 + random_below(30));
    }
    CHECK(glp_simplex(problem, NULL) == 0 && glp_get_status(problem) == GLP_OPT);
    CHECK(glp_interior(problem, NULL) == 0 && glp_ipt_status(problem) == GLP_OPT);
    printf("%.3f %.1f\n", glp_get_obj_val(problem), glp_ipt_obj_val(problem));
    return 0;
}
