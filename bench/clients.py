"""Programs that real libraries make: Diffrax, NumPyro, BlackJAX and MuJoCo MJX. Run with --help."""

from typing import Any

import blackjax
import diffrax
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import numpyro
from jax import Array, lax
from mujoco import mjx
from numpy.random import Generator
from numpyro import distributions
from numpyro.infer.hmc import hmc
from numpyro.infer.util import initialize_model

from harness import Program, main, workload

Tree = Any


def solve_ode(change: Any, solver: Any, start: Array, rates: Array, times: Array) -> Any:
    return diffrax.diffeqsolve(
        diffrax.ODETerm(change),
        solver,
        t0=0.0,
        t1=times[-1],
        dt0=1e-4,
        y0=start,
        args=rates,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(rtol=1e-8, atol=1e-8),
    ).ys


def predator_prey(_: Any, y: Array, p: Array) -> Array:
    return jnp.array([p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]])


@workload("clients", x64=True, tolerance=1e-6)
def diffrax_tsit5(rng: Generator) -> Program:
    def run(start: Array, rates: Array) -> Any:
        return solve_ode(predator_prey, diffrax.Tsit5(), start, rates, jnp.linspace(0, 140, 100))

    return run, (np.array([10.0, 5.0]), np.array([1.1, 0.4, 0.1, 0.4]))


@workload("clients", x64=True, tolerance=1e-5)
def diffrax_kvaerno5_grad(rng: Generator) -> Program:
    def robertson(_: Array, y: Array, k: Array) -> Array:
        slow, fast, medium = k[0] * y[0], k[1] * y[1] ** 2, k[2] * y[1] * y[2]
        return jnp.array([medium - slow, slow - fast - medium, fast])

    def loss(rates: Array, start: Array) -> Array:
        path = solve_ode(robertson, diffrax.Kvaerno5(), start, rates, jnp.logspace(-4, 2, 7))
        return jnp.sum(path[:, 2])

    return jax.value_and_grad(loss), (np.array([0.04, 3e7, 1e4]), np.array([1.0, 0.0, 0.0]))


# A chain is chaotic, so this one is short enough for two compilers' roundings to stay small.
@workload("clients", x64=True, tolerance=1e-4)
def numpyro_nuts(rng: Generator) -> Program:
    effects = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
    errors = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])

    def eight_schools() -> None:
        mean = numpyro.sample("mean", distributions.Normal(0, 5))
        spread = numpyro.sample("spread", distributions.HalfCauchy(5))
        with numpyro.plate("schools", len(effects)):
            offsets = numpyro.sample("offsets", distributions.Normal(0, 1))
            numpyro.sample(
                "seen", distributions.Normal(mean + spread * offsets, errors), obs=effects
            )

    model = initialize_model(jax.random.key(0), eight_schools)

    def run(seed: Array, start: Tree) -> Tree:
        initialize, step = hmc(model.potential_fn, algo="NUTS")
        state = initialize(start, num_warmup=20, rng_key=jax.random.key(seed))
        return lax.scan(lambda state, _: (step(state), state.z), state, length=200)[1]

    return run, (np.uint32(1), jax.tree.map(np.asarray, model.param_info.z))


def leg(x: int, y: int) -> str:
    return f"""
      <body pos="{0.15 * x} {0.15 * y} 0">
        <joint name="hip{x}{y}" axis="0 0 1" range="-30 30"/>
        <geom type="capsule" fromto="0 0 0 {0.2 * x} {0.2 * y} 0" size="0.05"/>
        <body pos="{0.2 * x} {0.2 * y} 0">
          <joint name="knee{x}{y}" axis="{-y} {x} 0" range="-40 40"/>
          <geom type="capsule" fromto="0 0 0 {0.1 * x} {0.1 * y} -0.35" size="0.05"/>
        </body>
      </body>"""


def quadruped() -> str:
    corners = [(x, y) for x in (-1, 1) for y in (-1, 1)]
    joints = [f"{joint}{x}{y}" for x, y in corners for joint in ("hip", "knee")]
    return f"""
      <mujoco>
        <default><joint damping="1" armature="0.1"/><geom conaffinity="0"/></default>
        <worldbody>
          <geom type="plane" size="5 5 0.1" conaffinity="1"/>
          <body pos="0 0 0.39">
            <freejoint/><geom size="0.2"/>{"".join(leg(x, y) for x, y in corners)}
          </body>
        </worldbody>
        <actuator>{"".join(f'<motor joint="{joint}" gear="20"/>' for joint in joints)}</actuator>
      </mujoco>"""


@workload("clients", tolerance=1e-3)
def mjx_step(rng: Generator) -> Program:
    scene = mujoco.MjModel.from_xml_string(quadruped())
    model = jax.tree.map(np.asarray, mjx.put_model(scene, impl="jax"))

    def step(position: Array, velocity: Array, control: Array) -> Tree:
        placed = jax.tree.map(jnp.asarray, model)
        state = mjx.make_data(placed, impl="jax").replace(
            qpos=position, qvel=velocity, ctrl=control
        )
        state = mjx.step(placed, state)
        return state.qpos, state.qvel

    state = scene.qpos0, rng.normal(0, 0.1, scene.nv), rng.uniform(-1, 1, scene.nu)
    return step, tuple(array.astype(np.float32) for array in state)


@workload("ensembles", x64=True, tolerance=1e-5)
def diffrax_ensemble(rng: Generator) -> Program:
    """1,000 adaptive solves, each of which takes its own steps."""

    def solve(start: Array, rates: Array) -> Any:
        return diffrax.diffeqsolve(
            diffrax.ODETerm(predator_prey),
            diffrax.Tsit5(),
            t0=0,
            t1=10,
            dt0=0.1,
            y0=start,
            args=rates,
            saveat=diffrax.SaveAt(ts=jnp.linspace(0, 10, 11)),
            stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-6),
        ).ys

    return jax.vmap(solve), (rng.uniform(0.5, 2, (1000, 2)), rng.uniform(0.5, 1.5, (1000, 4)))


@workload("ensembles", x64=True, tolerance=1e-5)
def diffrax_sde_ensemble(rng: Generator) -> Program:
    """1,000 paths of an SDE, each with its own Brownian tree."""

    def solve(key: Array, start: Array) -> Any:
        noise = diffrax.VirtualBrownianTree(0, 1, 1e-3, (2,), key)
        terms: Any = diffrax.MultiTerm(
            diffrax.ODETerm(lambda t, y, _: -y),
            diffrax.ControlTerm(lambda t, y, _: jnp.diag(0.3 * jnp.cos(y)), noise),
        )
        return diffrax.diffeqsolve(terms, diffrax.Heun(), t0=0, t1=1, dt0=0.02, y0=start).ys

    def run(seed: Array, starts: Array) -> Any:
        return jax.vmap(solve)(jax.random.split(jax.random.key(seed), len(starts)), starts)

    return run, (np.uint32(1), rng.standard_normal((1000, 2)))


@workload("ensembles", x64=True, tolerance=1e-3)
def blackjax_nuts_chains(rng: Generator) -> Program:
    """64 chains, whose trajectories double a different number of times."""

    def chain(key: Array, start: Array, scales: Array) -> Tree:
        def log_density(x: Array) -> Array:
            return -jnp.sum((x / scales) ** 2) / 2 - jnp.sum(x**4) / 20

        nuts = blackjax.nuts(log_density, 0.2, jnp.ones(len(start)))

        def step(state: Tree, key: Array) -> Tree:
            state = nuts.step(key, state)[0]
            return state, state.position

        return lax.scan(step, nuts.init(start), jax.random.split(key, 20))[1]

    def run(seed: Array, starts: Array, scales: Array) -> Tree:
        keys = jax.random.split(jax.random.key(seed), len(starts))
        return jax.vmap(chain, (0, 0, None))(keys, starts, scales)

    return run, (np.uint32(1), rng.standard_normal((64, 10)), rng.uniform(0.5, 2, 10))


if __name__ == "__main__":
    raise SystemExit(main())
