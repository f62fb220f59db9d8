/* Stands in for R or Quarto: reports its own path and its PATH in a file, and fails. */

#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
    FILE *report = fopen(getenv("STAND_IN_REPORT"), "wb");
    if (report && count > 0) {
        fprintf(report, "%s\n%s", arguments[0], getenv("PATH"));
        fclose(report);
    }
    return EXIT_FAILURE;
}
