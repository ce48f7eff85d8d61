/* Balances a pole on a cart. controller.py writes the two headers and their objects. */

#include <stdalign.h>
#include <stdio.h>
#include <string.h>

#include "control.h"
#include "plant.h"

enum { HORIZON = 50, STEPS = 500, STEPS_PER_LINE = 100 };

static alignas(64) char control_workspace[CONTROL_WORKSPACE_BYTES];
static alignas(64) char plant_workspace[PLANT_WORKSPACE_BYTES];

int main(void) {
  if (!control_supported() || !plant_supported()) {
    fputs("this CPU cannot run the controller\n", stderr);
    return 1;
  }
  float state[4] = {0.5f, 0.1f, 0, 0};
  float plan[HORIZON] = {0};
  for (int step = 0; step <= STEPS; ++step) {
    if (step % STEPS_PER_LINE == 0) printf("cart %6.3f  pole %6.3f\n", state[0], state[1]);
    float force, next_plan[HORIZON], next_state[4];
    control(state, plan, &force, next_plan, control_workspace);
    plant(state, &force, next_state, plant_workspace);
    memcpy(plan, next_plan, sizeof plan);
    memcpy(state, next_state, sizeof state);
  }
  return 0;
}
