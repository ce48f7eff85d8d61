/* Runs predator_prey.hlo, which examples/CMakeLists.txt compiles with tenfold_add_library. */

#include <stdalign.h>
#include <stdio.h>

#include "predator_prey.h"

enum { ROWS = 10 };

int main(void) {
  static alignas(64) char workspace[PREDATOR_PREY_WORKSPACE_BYTES];
  double populations[ROWS][2];
  if (!predator_prey_supported() || predator_prey(populations[0], workspace) != 0) return 1;
  printf("prey %.4f, predators %.4f\n", populations[ROWS - 1][0], populations[ROWS - 1][1]);
  return 0;
}
