"""The benchmark programs, written as a JAX user would write them.

Groups: `loops` (many steps on small arrays), `arrays` (fusion and data movement on large
ones), `dense` (matrix products and convolutions). Run with --help for the options.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.ode import odeint
from numpy.random import Generator

from harness import Program, main, workload
from pieces import Tree, conv, normal


def rk4(f: Callable[[Array], Array], y: Array, dt: float) -> Array:
    k1 = f(y)
    k2 = f(y + dt / 2 * k1)
    k3 = f(y + dt / 2 * k2)
    k4 = f(y + dt * k3)
    return y + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)


def predator_prey(y: Array, p: Array) -> Array:
    return jnp.array([p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]])


def layer_norm(x: Array) -> Array:
    return (x - x.mean(-1, keepdims=True)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


# loops


@workload("loops", x64=True, tolerance=1e-7)
def ode_rk4(rng: Generator) -> Program:
    def solve(y: Array, p: Array) -> Array:
        step = lambda y, _: (rk4(lambda y: predator_prey(y, p), y, 1e-3),) * 2
        return lax.scan(step, y, length=20_000)[1]

    return solve, (np.array([10.0, 5.0]), np.array([1.1, 0.4, 0.1, 0.4]))


@workload("loops", x64=True, tolerance=1e-5)
def ode_adaptive_grad(rng: Generator) -> Program:
    def loss(p: Array, y: Array) -> Array:
        path = odeint(lambda y, t, p: predator_prey(y, p), y, jnp.linspace(0.0, 50.0, 100), p)
        return jnp.mean(path**2)

    return jax.value_and_grad(loss), (np.array([1.1, 0.4, 0.1, 0.4]), np.array([10.0, 5.0]))


@workload("loops", x64=True, tolerance=1e-8)
def kalman_filter(rng: Generator) -> Program:
    def run(a: Array, h: Array, observations: Array) -> Array:
        def step(state: Tree, z: Array) -> Tree:
            x, p = a @ state[0], a @ state[1] @ a.T + 0.01 * jnp.eye(6)
            s = h @ p @ h.T + 0.1 * jnp.eye(3)
            gain = jax.scipy.linalg.cho_solve((jnp.linalg.cholesky(s), True), h @ p).T
            x, p = x + gain @ (z - h @ x), p - gain @ s @ gain.T
            return (x, p), x

        return lax.scan(step, (jnp.zeros(6), jnp.eye(6)), observations)[1]

    a = 0.9 * np.linalg.qr(rng.standard_normal((6, 6)))[0]
    return run, (a, rng.standard_normal((3, 6)), rng.standard_normal((5000, 3)))


@workload("loops", x64=True, tolerance=1e-6)
def hmc_logistic(rng: Generator) -> Program:
    def sample(seed: Array, x: Array, y: Array) -> Array:
        def energy(w: Array) -> Array:
            logits = x @ w
            return jnp.sum(jax.nn.softplus(logits) - y * logits) + w @ w / 2

        def leapfrog(_: Array, state: Tree) -> Tree:
            w = state[0] + 0.025 * state[1]
            v = state[1] - 0.05 * jax.grad(energy)(w)
            return w + 0.025 * v, v

        def step(w: Array, key: Array) -> Tree:
            k1, k2 = jax.random.split(key)
            v = jax.random.normal(k1, w.shape)
            w2, v2 = lax.fori_loop(0, 8, leapfrog, (w, v))
            gain = energy(w) + v @ v / 2 - energy(w2) - v2 @ v2 / 2
            w = jnp.where(jnp.log(jax.random.uniform(k2)) < gain, w2, w)
            return w, w

        return lax.scan(step, jnp.zeros(8), jax.random.split(jax.random.key(seed), 500))[1]

    return sample, (np.uint32(1), rng.standard_normal((64, 8)), rng.integers(0, 2, 64) * 1.0)


@workload("loops")
def policy_rollout_grad(rng: Generator) -> Program:
    def cost(weights: Tree, state: Array) -> Array:
        def step(s: Array, _: Array) -> Tree:
            force = jnp.tanh(jnp.tanh(s @ weights[0]) @ weights[1])[0]
            sin, cos = jnp.sin(s[2]), jnp.cos(s[2])
            push = (force + 0.05 * s[3] ** 2 * sin) / 1.1
            spin = (-9.8 * sin - cos * push) / (0.5 * (4 / 3 - cos**2 / 11)) - 0.5 * s[3]
            s = s + 0.005 * jnp.array([s[1], push - spin * cos / 22 - s[1], s[3], spin])
            return s, s @ s

        return lax.scan(step, state, length=2000)[1].mean()

    weights = normal(rng, 4, 16, scale=0.2), normal(rng, 16, 1, scale=0.2)
    return jax.value_and_grad(cost), (weights, normal(rng, 4, scale=0.3))


@workload("loops")
def gru_sequence(rng: Generator) -> Program:
    def run(w: Array, u: Array, xs: Array) -> Array:
        def step(h: Array, x: Array) -> Tree:
            (xr, xz, xn), (hr, hz, hn) = jnp.split(x @ w, 3), jnp.split(h @ u, 3)
            r, z = jax.nn.sigmoid(xr + hr), jax.nn.sigmoid(xz + hz)
            h = (1 - z) * jnp.tanh(xn + r * hn) + z * h
            return h, h

        return lax.scan(step, jnp.zeros(32), xs)[1]

    return run, (
        normal(rng, 8, 96, scale=0.2),
        normal(rng, 32, 96, scale=0.1),
        normal(rng, 5000, 8),
    )


@workload("loops")
def hmm_forward(rng: Generator) -> Program:
    def run(transition: Array, emission: Array, symbols: Array) -> Tree:
        def step(alpha: Array, symbol: Array) -> Tree:
            alpha = jax.nn.logsumexp(alpha[:, None] + transition, axis=0) + emission[symbol]
            return alpha - alpha.max(), alpha.max()

        return lax.scan(step, jnp.zeros(16), symbols)

    return run, (normal(rng, 16, 16), normal(rng, 50, 16), rng.integers(0, 50, 5000, np.int32))


@workload("loops")
def metropolis_ising(rng: Generator) -> Program:
    def run(seed: Array, spins: Array) -> Array:
        def flip(spins: Array, key: Array) -> Tree:
            k1, k2 = jax.random.split(key)
            i, j = jax.random.randint(k1, (2,), 0, 32)
            around = (
                spins[i - 1, j] + spins[(i + 1) % 32, j] + spins[i, j - 1] + spins[i, (j + 1) % 32]
            )
            odds = jnp.array([1.0, 1.0, 1.0, 0.2, 0.04])[(spins[i, j] * around + 4) // 2]
            return spins.at[i, j].multiply(jnp.where(jax.random.uniform(k2) < odds, -1, 1)), None

        return lax.scan(flip, spins, jax.random.split(jax.random.key(seed), 5000))[0]

    return run, (np.uint32(1), rng.choice(np.array([-1, 1], np.int32), (32, 32)))


@workload("loops", x64=True, tolerance=1e-7)
def inverse_kinematics(rng: Generator) -> Program:
    def miss(angles: Array, links: Array, target: Array) -> Array:
        pose = jnp.eye(4)
        for angle, link in zip(angles, links):
            c, s = jnp.cos(angle), jnp.sin(angle)
            pose = (
                pose @ link @ jnp.array([[c, -s, 0, 0], [s, c, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
            )
        return jnp.sum((pose[:3, 3] - target) ** 2)

    def run(angles: Array, links: Array, target: Array) -> Array:
        return lax.fori_loop(
            0, 500, lambda _, a: a - 0.01 * jax.grad(miss)(a, links, target), angles
        )

    links = np.tile(np.eye(4), (12, 1, 1))
    links[:, :3, :3] = np.linalg.qr(rng.standard_normal((12, 3, 3)))[0]
    links[:, :3, 3] = 0.2 * rng.standard_normal((12, 3))
    return run, (rng.standard_normal(12), links, np.array([0.3, 0.2, 0.1]))


@workload("loops", x64=True, tolerance=1e-7)
def reaction_network_grad(rng: Generator) -> Program:
    reactions = rng.integers(0, 12, (20, 3)).tolist()

    def change(y: Array, rates: Array) -> Array:
        total: Tree = [0.0] * 12
        for rate, (a, b, product) in zip(rates, reactions):
            flow = rate * y[a] * y[b] / (1 + y[a])
            total[a], total[product] = total[a] - flow, total[product] + flow
        return jnp.array(total)

    def loss(rates: Array, y: Array) -> Array:
        return jnp.sum(
            lax.scan(lambda y, _: (y + 0.01 * change(y, rates), None), y, length=1000)[0] ** 2
        )

    return jax.grad(loss), (rng.uniform(0.1, 1, 20), rng.uniform(0.5, 1, 12))


# arrays


@workload("arrays")
def black_scholes(rng: Generator) -> Program:
    def price(spot: Array, strike: Array, years: Array) -> Array:
        spread = 0.3 * jnp.sqrt(years)
        d = (jnp.log(spot / strike) + 0.065 * years) / spread
        cdf = lambda x: 0.5 * (1 + jax.scipy.special.erf(x / 2**0.5))
        return spot * cdf(d) - strike * jnp.exp(-0.02 * years) * cdf(d - spread)

    return price, tuple(rng.uniform(0.5, 2, (3, 1_000_000)).astype(np.float32))


@workload("arrays")
def softmax_rows(rng: Generator) -> Program:
    return jax.nn.softmax, (normal(rng, 2048, 1000),)


@workload("arrays")
def layer_norm_grad(rng: Generator) -> Program:
    loss = lambda x, gain: jnp.sum(jax.nn.gelu(layer_norm(x) * gain))
    return jax.grad(loss, (0, 1)), (normal(rng, 2048, 768), normal(rng, 768))


@workload("arrays")
def heat_stencil(rng: Generator) -> Program:
    def step(_: Array, u: Array) -> Array:
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u.at[1:-1, 1:-1].add(0.2 * (around - 4 * u[1:-1, 1:-1]))

    return lambda u: lax.fori_loop(0, 50, step, u), (normal(rng, 512, 512),)


@workload("arrays")
def nbody_forces(rng: Generator) -> Program:
    def forces(position: Array, mass: Array) -> Array:
        d = position[None] - position[:, None]
        return jnp.sum(d * (mass * (jnp.sum(d * d, -1) + 0.01) ** -1.5)[..., None], 1)

    return forces, (normal(rng, 1024, 3), np.abs(normal(rng, 1024)))


@workload("arrays", x64=True, tolerance=1e-10)
def solve_3x3_batched(rng: Generator) -> Program:
    matrices = rng.uniform(-1, 1, (50_000, 3, 3)) + 4 * np.eye(3)[::-1]
    return jnp.linalg.solve, (matrices, rng.standard_normal((50_000, 3, 1)))


@workload("arrays")
def random_normal(rng: Generator) -> Program:
    return lambda seed: jax.random.normal(jax.random.key(seed), (1_000_000,)), (np.uint32(1),)


@workload("arrays")
def embedding_grad(rng: Generator) -> Program:
    loss = lambda table, ids: jnp.sum(table[ids].mean(1) ** 2)
    return jax.grad(loss), (normal(rng, 20_000, 64), rng.integers(0, 20_000, (1024, 32), np.int32))


@workload("arrays")
def cumsum_rows(rng: Generator) -> Program:
    return lambda x: jnp.cumsum(x, 1), (normal(rng, 256, 8192),)


@workload("arrays", tolerance=0)
def sort_and_top_k(rng: Generator) -> Program:
    return lambda x: (jnp.argsort(x), lax.top_k(x.reshape(50, -1), 10)), (normal(rng, 200_000),)


@workload("arrays")
def spectrogram(rng: Generator) -> Program:
    return lambda x: jnp.abs(jnp.fft.rfft(x * jnp.hanning(512))), (normal(rng, 2000, 512),)


# dense


@workload("dense")
def matmul_f32(rng: Generator) -> Program:
    return jnp.matmul, (normal(rng, 1024, 1024), normal(rng, 1024, 1024))


@workload("dense", x64=True, tolerance=1e-12)
def matmul_f64(rng: Generator) -> Program:
    return jnp.matmul, (rng.standard_normal((700, 900)), rng.standard_normal((900, 500)))


@workload("dense")
def matmul_small_batched(rng: Generator) -> Program:
    return jnp.matmul, (normal(rng, 4096, 12, 12), normal(rng, 4096, 12, 12))


@workload("dense")
def mlp_grad(rng: Generator) -> Program:
    def loss(layers: Tree, x: Array, labels: Array) -> Array:
        for w, b in layers[:-1]:
            x = jnp.tanh(x @ w + b)
        logits = x @ layers[-1][0] + layers[-1][1]
        return -jnp.mean(jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1))

    sizes = [784, 512, 256, 10]
    layers = [(normal(rng, m, n, scale=m**-0.5), normal(rng, n)) for m, n in zip(sizes, sizes[1:])]
    return jax.grad(loss), (layers, normal(rng, 128, 784), rng.integers(0, 10, 128, np.int32))


@workload("dense")
def transformer_blocks(rng: Generator) -> Program:
    def run(blocks: Tree, x: Array) -> Array:
        for qkv, out, up, down in blocks:
            q, k, v = (t.reshape(256, 6, 64) for t in jnp.split(layer_norm(x) @ qkv, 3, -1))
            x = x + jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) @ out
            x = x + jax.nn.gelu(layer_norm(x) @ up) @ down
        return x

    shapes = [(384, 1152), (384, 384), (384, 1536), (1536, 384)]
    blocks = [[normal(rng, m, n, scale=m**-0.5) for m, n in shapes] for _ in range(4)]
    return run, (blocks, normal(rng, 256, 384))


@workload("dense")
def residual_convs(rng: Generator) -> Program:
    def run(stem: Array, blocks: Tree, x: Array) -> Array:
        x = jax.nn.relu(conv(x, stem, 2))
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        for first, second in blocks:
            x = jax.nn.relu(x + conv(jax.nn.relu(conv(x, first)), second))
        return x.mean((1, 2))

    blocks = [[normal(rng, 3, 3, 64, 64, scale=0.04) for _ in range(2)] for _ in range(3)]
    return run, (normal(rng, 7, 7, 3, 64, scale=0.1), blocks, normal(rng, 1, 224, 224, 3))


@workload("dense")
def separable_conv_grad(rng: Generator) -> Program:
    def loss(w: Tree, x: Array) -> Array:
        return jnp.mean(
            conv(jax.nn.silu(conv(jax.nn.silu(conv(x, w[0])), w[1], feature_group_count=96)), w[2])
            ** 2
        )

    shapes = [(1, 1, 24, 96), (3, 3, 1, 96), (1, 1, 96, 24)]
    return jax.grad(loss), (
        [normal(rng, *s, scale=0.2) for s in shapes],
        normal(rng, 8, 28, 28, 24),
    )


if __name__ == "__main__":
    raise SystemExit(main(chart_name="performance.svg"))
