"""A model-predictive controller that balances a pole on a cart, compiled for controller_main.c.

python controller.py build
cc controller_main.c -Ibuild build/control.o build/plant.o -o balance && ./balance
"""

import sys

import jax
import jax.numpy as jnp

import tenfold

STEP_S = 0.02
HORIZON = 50
ITERATIONS = 3
# Of the cart's position, the pole's angle from upright, and their rates.
STATE_WEIGHTS = jnp.array([3.0, 10.0, 0.3, 0.3])
FORCE_WEIGHT = 0.1


def plant(state: jax.Array, force: jax.Array) -> jax.Array:
    cart_mass, pole_mass, length, gravity = 1.0, 0.1, 0.5, 9.81
    _, angle, _, spin = state
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    push = force + pole_mass * sin * (length * spin**2 - gravity * cos)
    acceleration = push / (cart_mass + pole_mass * sin**2)
    angular = (gravity * sin - acceleration * cos) / length
    rates = state[2:] + STEP_S * jnp.stack([acceleration, angular])
    return jnp.concatenate([state[:2] + STEP_S * rates, rates])


def residuals(plan: jax.Array, state: jax.Array) -> jax.Array:
    _, states = jax.lax.scan(lambda now, force: (plant(now, force),) * 2, state, plan)
    return jnp.concatenate([(states * STATE_WEIGHTS).ravel(), FORCE_WEIGHT * plan])


def control(state: jax.Array, plan: jax.Array) -> dict[str, jax.Array]:
    """Improves the plan by Gauss-Newton steps. Gives its first force, and the rest."""

    def improve(_: int, plan: jax.Array) -> jax.Array:
        jacobian = jax.jacfwd(residuals)(plan, state)
        gradient = jacobian.T @ residuals(plan, state)
        return plan - jax.scipy.linalg.solve(jacobian.T @ jacobian, gradient, assume_a="pos")

    plan = jax.lax.fori_loop(0, ITERATIONS, improve, plan)
    return {"force": plan[0], "plan": jnp.append(plan[1:], 0.0)}


def main(folder: str) -> None:
    state, plan = jnp.zeros(4), jnp.zeros(HORIZON)
    tenfold.compile(control, state, plan, name="control", out=folder)
    tenfold.compile(plant, state, plan[0], name="plant", out=folder)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else ".")
