"""Scientific programs, written as a JAX user would write them.

Groups: `ensembles` (many independent loops under vmap), `fields` (grids and meshes), `irregular`
(gathers, scatters, sorts and sparse products), `linalg` (factorisations and contractions),
`equations` (long scalar formulas). Run with --help for the options.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental import sparse
from numpy.random import Generator

from harness import Program, main, workload
from pieces import Tree, periodic_laplacian, positive


def dirichlet_laplacian(u: Array) -> Array:
    p = jnp.pad(u, 1)
    return 4 * u - p[2:, 1:-1] - p[:-2, 1:-1] - p[1:-1, 2:] - p[1:-1, :-2]


def keys(seed: Array, count: int) -> Array:
    return jax.random.split(jax.random.key(seed), count)


def complex_normal(rng: Generator, *shape: int) -> np.ndarray:
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def mechanism(rng: Generator, species: int, reactions: int) -> Callable[[Array, Array], Array]:
    """A random reaction network with Arrhenius rates, one scalar statement for each term."""
    table: Tree = [
        (rng.choice(species, 4, replace=False), *rng.uniform(0.5, 2, 3).tolist())
        for _ in range(reactions)
    ]

    def change(y: Array, heat: Array) -> Array:
        total: Tree = [0.0] * species
        for (a, b, c, d), factor, power, barrier in table:
            flow = (
                factor
                * jnp.exp(power * jnp.log(heat) - barrier / heat)
                * (y[a] * y[b] - 0.3 * y[c] * y[d])
            )
            total[a], total[b] = total[a] - flow, total[b] - flow
            total[c], total[d] = total[c] + flow, total[d] + flow
        return jnp.stack(total)

    return change


# ensembles


@workload("ensembles", x64=True, tolerance=1e-6)
def lorenz_rk4_ensemble(rng: Generator) -> Program:
    """Fixed Runge-Kutta steps of 8192 Lorenz systems."""

    def solve(y: Array, rho: Array) -> Array:
        f = lambda y: jnp.array(
            [10 * (y[1] - y[0]), y[0] * (rho - y[2]) - y[1], y[0] * y[1] - 8 / 3 * y[2]]
        )

        def step(_: Array, y: Array) -> Array:
            k1 = f(y)
            k2 = f(y + 0.0025 * k1)
            k3 = f(y + 0.0025 * k2)
            return y + 0.005 / 6 * (k1 + 2 * k2 + 2 * k3 + f(y + 0.005 * k3))

        return lax.fori_loop(0, 200, step, y)

    return jax.vmap(solve), (rng.standard_normal((8192, 3)), rng.uniform(5, 28, 8192))


@workload("ensembles", x64=True, tolerance=1e-9)
def kepler_newton(rng: Generator) -> Program:
    """Newton's method for 100,000 orbits, each until it converges."""

    def anomaly(mean: Array, eccentricity: Array) -> Tree:
        miss = lambda x: x - eccentricity * jnp.sin(x) - mean
        step = lambda x: x - miss(x) / (1 - eccentricity * jnp.cos(x))
        return lax.while_loop(lambda x: jnp.abs(miss(x)) > 1e-12, step, jnp.pi)

    return jax.vmap(anomaly), (rng.uniform(0, 2 * np.pi, 100_000), rng.uniform(0, 0.999, 100_000))


@workload("ensembles", x64=True, tolerance=1e-2)
def mandelbrot(rng: Generator) -> Program:
    """Escape times, which differ widely from one point to the next."""

    def escape(c: Tree) -> Tree:
        going = lambda s: (s[0] < 200) & (s[1].real ** 2 + s[1].imag ** 2 < 4)
        return lax.while_loop(going, lambda s: (s[0] + 1, s[1] ** 2 + c), (0, 0j))[0]

    grid = np.linspace(-2, 1, 384) + 1j * np.linspace(-1.2, 1.2, 256)[:, None]
    return lambda c: jax.vmap(jax.vmap(escape))(c).mean(1), (grid,)


@workload("ensembles", tolerance=1e-3)
def heston_paths(rng: Generator) -> Program:
    """An Asian option by 10,000 paths of stochastic volatility."""

    def payoff(key: Array) -> Array:
        def step(state: Tree, key: Array) -> Tree:
            spot, variance, total = state
            z = jax.random.normal(key, (2,))
            spread = jnp.sqrt(jnp.maximum(variance, 0) / 100)
            spot = spot * jnp.exp(-variance / 200 + spread * z[0])
            variance += 0.02 * (0.04 - variance) + 0.3 * spread * (0.7 * z[1] - 0.7 * z[0])
            return (spot, variance, total + spot), None

        return jnp.maximum(
            lax.scan(step, (1.0, 0.04, 0.0), jax.random.split(key, 100))[0][2] / 100 - 1, 0
        )

    price = lambda seed: jax.vmap(payoff)(keys(seed, 10_000)).mean()
    return price, (np.uint32(1),)


@workload("ensembles", x64=True, tolerance=1e-6)
def gillespie_epidemics(rng: Generator) -> Program:
    """1024 outbreaks, simulated event by event until each dies out."""

    def outbreak(key: Array) -> Tree:
        def event(state: Tree) -> Tree:
            key, t, counts = state
            key, k1, k2 = jax.random.split(key, 3)
            rates = jnp.array([0.0075 * counts[0] * counts[1], 1.0 * counts[1]])
            which = (jax.random.uniform(k1) * rates.sum() > rates[0]).astype(int)
            change = jnp.array([[-1, 1, 0], [0, -1, 1]])[which]
            return key, t + jax.random.exponential(k2) / rates.sum(), counts + change

        return lax.while_loop(lambda s: s[2][1] > 0, event, (key, 0.0, jnp.array([199, 1, 0])))[1:]

    return lambda seed: jax.vmap(outbreak)(keys(seed, 1024)), (np.uint32(1),)


@workload("ensembles", x64=True, tolerance=1e-8)
def kalman_bank(rng: Generator) -> Program:
    """The likelihoods of 512 different state-space models."""

    def likelihood(observations: Array, a: Array, h: Array) -> Array:
        def step(state: Tree, z: Array) -> Tree:
            x, p = a @ state[0], a @ state[1] @ a.T + 0.01 * jnp.eye(4)
            s, miss = h @ p @ h.T + 0.1 * jnp.eye(2), z - h @ x
            gain = jnp.linalg.solve(s, h @ p).T
            cost = miss @ jnp.linalg.solve(s, miss) + jnp.linalg.slogdet(s)[1]
            return (x + gain @ miss, p - gain @ s @ gain.T), cost

        return lax.scan(step, (jnp.zeros(4), jnp.eye(4)), observations)[1].sum()

    a = 0.9 * np.linalg.qr(rng.standard_normal((512, 4, 4)))[0]
    return jax.vmap(likelihood), (
        rng.standard_normal((512, 100, 2)),
        a,
        rng.standard_normal((512, 2, 4)),
    )


@workload("ensembles", tolerance=1e-5)
def time_warping_pairs(rng: Generator) -> Program:
    """Dynamic time warping of 512 pairs of series, as a scan within a scan."""

    def distance(a: Array, b: Array) -> Array:
        def row(above: Array, x: Array) -> Tree:
            def cell(left: Tree, c: Tree) -> Tree:
                return (c[0] + jnp.minimum(left, jnp.minimum(c[1], c[2])),) * 2

            costs = lax.scan(cell, jnp.inf, ((x - b) ** 2, above[1:], above[:-1]))[1]
            return jnp.append(jnp.inf, costs), None

        return lax.scan(row, jnp.full(len(b) + 1, jnp.inf).at[0].set(0), a)[0][-1]

    return jax.vmap(distance), tuple(rng.standard_normal((2, 512, 128)).astype(np.float32))


@workload("ensembles", x64=True, tolerance=1e-6)
def annealed_spin_chains(rng: Generator) -> Program:
    """Single-spin flips in 64 chains, each accepted or refused by `lax.cond`."""

    def anneal(key: Array, spins: Array, bonds: Array) -> Array:
        def flip(spins: Array, key: Array) -> Tree:
            k1, k2 = jax.random.split(key)
            i = jax.random.randint(k1, (), 0, len(spins))
            cost = (
                2
                * spins[i]
                * (bonds[i - 1] * spins[i - 1] + bonds[i] * spins[(i + 1) % len(spins)])
            )
            take = jax.random.uniform(k2) < jnp.exp(-cost)
            return lax.cond(take, lambda: spins.at[i].multiply(-1), lambda: spins), None

        return lax.scan(flip, spins, jax.random.split(key, 500))[0]

    run = lambda seed, s, b: jax.vmap(anneal, (0, 0, None))(keys(seed, 64), s, b)
    return run, (np.uint32(1), rng.choice([-1.0, 1.0], (64, 1024)), rng.standard_normal(1024))


# fields


@workload("fields")
def wave_3d(rng: Generator) -> Program:
    """Leapfrog steps of the wave equation, whose two time levels trade places."""

    def run(u: Array, speed: Array) -> Array:
        step = lambda _, s: (2 * s[0] - s[1] + speed * periodic_laplacian(s[0]), s[0])
        return lax.fori_loop(0, 20, step, (u, u))[0]

    shape = (96, 96, 96)
    return run, (
        rng.standard_normal(shape, np.float32),
        rng.uniform(0.1, 0.2, shape).astype(np.float32),
    )


@workload("fields", x64=True, tolerance=1e-6)
def poisson_cg(rng: Generator) -> Program:
    """A hundred conjugate-gradient steps with a five-point stencil."""
    solve = lambda b: jax.scipy.sparse.linalg.cg(dirichlet_laplacian, b, tol=0, maxiter=100)[0]
    return solve, (rng.standard_normal((256, 256)),)


@workload("fields")
def lattice_boltzmann(rng: Generator) -> Program:
    """D2Q9 flow past obstacles, with the nine populations on the last axis."""
    moves = np.array([(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)])
    weights = np.array([4 / 9, 1 / 9, 1 / 36], np.float32)[np.abs(moves).sum(1)]

    def step(f: Array, wall: Array) -> Array:
        density = f.sum(-1, keepdims=True)
        velocity = f @ moves.astype(np.float32) / density
        along = velocity @ moves.T.astype(np.float32)
        rest = (
            density
            * weights
            * (1 + 3 * along + 4.5 * along**2 - 1.5 * (velocity**2).sum(-1, keepdims=True))
        )
        f = jnp.where(wall[..., None], f[..., ::-1], f + 1.2 * (rest - f))
        return jnp.stack([jnp.roll(f[..., i], move, (0, 1)) for i, move in enumerate(moves)], -1)

    start = weights * rng.uniform(0.95, 1.05, (256, 128, 9)).astype(np.float32)
    return lambda f, wall: lax.fori_loop(0, 20, lambda _, f: step(f, wall), f), (
        start,
        rng.random((256, 128)) < 0.02,
    )


@workload("fields", x64=True, tolerance=1e-9)
def finite_element_residual(rng: Generator) -> Program:
    """The gradient of a minimal-surface energy on 79,202 triangles."""

    def energy(u: Array, points: Array, cells: Array) -> Array:
        def cell_energy(u: Array, x: Array) -> Array:
            edges = x[1:] - x[0]
            slope = jnp.linalg.solve(edges, u[1:] - u[0])
            return jnp.abs(jnp.linalg.det(edges)) * jnp.sqrt(1 + slope @ slope)

        return jax.vmap(cell_energy)(u[cells], points[cells]).sum()

    ids = np.arange(200 * 200).reshape(200, 200)
    a, b, c, d = (x.ravel() for x in (ids[:-1, :-1], ids[1:, :-1], ids[:-1, 1:], ids[1:, 1:]))
    cells = np.concatenate([np.stack([a, b, c], 1), np.stack([d, c, b], 1)])
    points = np.stack(np.divmod(ids.ravel(), 200), 1) + rng.uniform(-0.2, 0.2, (40_000, 2))
    return jax.grad(energy), (rng.standard_normal(40_000), points, cells)


@workload("fields", x64=True, tolerance=1e-9)
def implicit_diffusion_lines(rng: Generator) -> Program:
    """Alternating-direction steps, each 256 tridiagonal systems."""

    def sweep(u: Array) -> Array:
        side = jnp.full(u.shape, -0.5)
        lower, upper = side.at[:, 0].set(0), side.at[:, -1].set(0)
        return lax.linalg.tridiagonal_solve(lower, 2 + 0.1 * u**2, upper, u[..., None])[..., 0].T

    return lambda u: lax.fori_loop(0, 10, lambda _, u: sweep(u), u), (
        rng.standard_normal((256, 256)),
    )


@workload("fields", x64=True, tolerance=1e-9)
def red_black_relaxation(rng: Generator) -> Program:
    """Over-relaxation of a Poisson problem, updating four strided sublattices in place."""

    def at(i: int, j: int) -> tuple[slice, slice]:
        return np.s_[i : i + 255 : 2, j : j + 255 : 2]

    def sweep(u: Array, b: Array) -> Array:
        for i, j in [(1, 1), (2, 2), (1, 2), (2, 1)]:
            around = u[at(i + 1, j)] + u[at(i - 1, j)] + u[at(i, j + 1)] + u[at(i, j - 1)]
            u = u.at[at(i, j)].add(1.8 * ((around + b[at(i, j)]) / 4 - u[at(i, j)]))
        return u

    return lambda b: lax.fori_loop(0, 50, lambda _, u: sweep(u, b), 0 * b), (
        rng.standard_normal((258, 258)),
    )


@workload("fields", x64=True, tolerance=1e-9)
def gas_finite_volumes(rng: Generator) -> Program:
    """The Euler equations in a periodic square, with limited slopes and Rusanov fluxes."""

    def flux(q: Array, axis: int) -> Tree:
        speed, pressure = q[1 + axis] / q[0], 0.4 * (q[3] - (q[1] ** 2 + q[2] ** 2) / (2 * q[0]))
        carried = (q * speed).at[1 + axis].add(pressure).at[3].add(pressure * speed)
        return carried, jnp.abs(speed) + jnp.sqrt(1.4 * pressure / q[0])

    def change(q: Array, axis: int) -> Array:
        shift = lambda x, by: jnp.roll(x, by, 1 + axis)
        back, ahead = q - shift(q, 1), shift(q, -1) - q
        slope = jnp.where(
            back * ahead > 0, jnp.sign(back) * jnp.minimum(jnp.abs(back), jnp.abs(ahead)), 0
        )
        left, right = q + slope / 2, shift(q - slope / 2, -1)
        (f, a), (g, b) = flux(left, axis), flux(right, axis)
        through = (f + g - jnp.maximum(a, b) * (right - left)) / 2
        return shift(through, 1) - through

    step = lambda _, q: q + 0.1 * (change(q, 0) + change(q, 1))
    start = (
        rng.uniform([0.8, -0.2, -0.2, 2], [1.2, 0.2, 0.2, 3], (192, 192, 4))
        .transpose(2, 0, 1)
        .copy()
    )
    return lambda q: lax.fori_loop(0, 10, step, q), (start,)


@workload("fields", tolerance=1e-3)
def condensate_split_step(rng: Generator) -> Program:
    """The Gross-Pitaevskii equation by 3-D transforms whose length is not a power of two."""

    def run(psi: Array) -> Array:
        k = jnp.fft.fftfreq(60) ** 2
        drift = jnp.exp(-1j * (k[:, None, None] + k[:, None] + k))
        step = lambda _, psi: jnp.fft.ifftn(
            drift * jnp.fft.fftn(psi * jnp.exp(-0.01j * jnp.abs(psi) ** 2))
        )
        return lax.fori_loop(0, 5, step, psi)

    return run, (rng.standard_normal((60, 60, 60)).astype(np.complex64),)


# irregular


@workload("irregular", x64=True, tolerance=1e-8)
def particle_in_cell(rng: Generator) -> Program:
    """Deposit, field solve and push for 200,000 particles in a periodic line."""

    def step(_: Array, state: Tree) -> Tree:
        x, v = state
        cell, part = jnp.floor(x).astype(jnp.int32), x % 1
        charge = jnp.zeros(512).at[cell].add(1 - part).at[(cell + 1) % 512].add(part)
        field = jnp.fft.irfft(jnp.fft.rfft(charge).at[0].set(0) / (1j * jnp.arange(257).clip(1)))
        v += 1e-3 * (field[cell] * (1 - part) + field[(cell + 1) % 512] * part)
        return (x + 0.1 * v) % 512, v

    return lambda *s: lax.fori_loop(0, 5, step, s), (
        rng.uniform(0, 512, 200_000),
        rng.standard_normal(200_000),
    )


@workload("irregular", x64=True, tolerance=1e-10)
def bcoo_power_iteration(rng: Generator) -> Program:
    """Ten products with a sparse matrix in coordinate form."""

    def run(values: Array, indices: Array, x: Array) -> Array:
        matrix = sparse.BCOO((values, indices), shape=(50_000, 50_000), indices_sorted=True)
        return lax.fori_loop(0, 10, lambda _, x: (y := matrix @ x) / jnp.linalg.norm(y), x)

    rows = np.arange(50_000, dtype=np.int32).repeat(12)
    columns = np.sort(rng.integers(0, 50_000, (50_000, 12), np.int32), 1).ravel()
    values = rng.uniform(0, 2 / 12, len(rows))
    return run, (values, np.stack([rows, columns], 1), rng.random(50_000))


@workload("irregular", tolerance=1e-3)
def graph_attention_grad(rng: Generator) -> Program:
    """The gradient of two attention layers over 50,000 edges."""

    def loss(weights: Tree, x: Array, senders: Array, receivers: Array) -> Array:
        for w in weights:
            h = x @ w
            score = jnp.sum(h[senders] * h[receivers], 1) / 8
            share = jnp.exp(
                score - lax.stop_gradient(jax.ops.segment_max(score, receivers, len(x)))[receivers]
            )
            share /= jax.ops.segment_sum(share, receivers, len(x))[receivers]
            x = jnp.tanh(jax.ops.segment_sum(share[:, None] * h[senders], receivers, len(x)))
        return jnp.mean(x**2)

    weights, x = (
        list(rng.standard_normal((2, 32, 32), np.float32) / 6),
        rng.standard_normal((5000, 32), np.float32),
    )
    return jax.grad(loss), (weights, x, *rng.integers(0, 5000, (2, 50_000), np.int32))


@workload("irregular", x64=True, tolerance=1e-12)
def histograms(rng: Generator) -> Program:
    """Histograms of 500,000 points in one and two dimensions."""
    run = lambda x, y: (
        jnp.histogram(x, 200, (-4, 4))[0],
        jnp.histogram2d(x, y, 64, [(-4, 4)] * 2)[0],
    )
    return run, tuple(rng.standard_normal((2, 500_000)))


@workload("irregular", x64=True, tolerance=0)
def lexicographic_sort(rng: Generator) -> Program:
    """The order of 150,000 records by two keys."""
    return lambda *keys: jnp.lexsort(keys), (
        rng.standard_normal(150_000),
        rng.integers(0, 300, 150_000),
    )


@workload("irregular", x64=True, tolerance=1e-6)
def particle_filter(rng: Generator) -> Program:
    """Stochastic volatility, with 5000 particles resampled at each step."""

    def run(seed: Array, observations: Array) -> Array:
        def step(x: Array, pair: Tree) -> Tree:
            k1, k2 = jax.random.split(pair[0])
            x = 0.95 * x + 0.3 * jax.random.normal(k1, x.shape)
            weights = jax.nn.softmax(-x / 2 - pair[1] ** 2 * jnp.exp(-x) / 2)
            return jax.random.choice(k2, x, x.shape, p=weights), weights @ x

        return lax.scan(step, jnp.zeros(5000), (keys(seed, 50), observations))[1]

    return run, (np.uint32(1), rng.standard_normal(50))


@workload("irregular", x64=True, tolerance=1e-9)
def cell_list_build(rng: Generator) -> Program:
    """Sorts 8000 particles into cells, then packs each one's neighbours into a row."""

    def run(x: Array) -> Array:
        place = jnp.floor(x).astype(jnp.int32)
        cell = place @ jnp.array([144, 12, 1])
        order = jnp.argsort(cell)
        rank = jnp.arange(len(x)) - jnp.searchsorted(cell[order], cell[order])
        table = jnp.full((12**3, 16), -1).at[cell[order], rank].set(order, mode="drop")
        around = (
            (place[:, None] + np.indices((3, 3, 3)).reshape(3, -1).T - 1)
            % 12
            @ jnp.array([144, 12, 1])
        )
        others = table[around].reshape(len(x), -1)
        d = x[:, None] - x[others]
        near = (others >= 0) & (jnp.sum((d - 12 * jnp.round(d / 12)) ** 2, -1) < 1)
        return jax.vmap(lambda o, n: jnp.extract(n, o, size=48, fill_value=-1))(others, near)

    return run, (rng.uniform(0, 12, (8000, 3)),)


# linalg


@workload("linalg", x64=True, tolerance=1e-7)
def gaussian_process_grad(rng: Generator) -> Program:
    """The likelihood of 700 points and its gradient by the length scales."""

    def cost(scales: Array, x: Array, y: Array) -> Array:
        kernel = jnp.exp(-jnp.sum(((x[:, None] - x) / scales) ** 2, -1) / 2) + 0.1 * jnp.eye(len(x))
        factor = jnp.linalg.cholesky(kernel)
        return (
            y @ jax.scipy.linalg.cho_solve((factor, True), y) / 2 + jnp.log(jnp.diag(factor)).sum()
        )

    return jax.value_and_grad(cost), (
        np.ones(3),
        rng.standard_normal((700, 3)),
        rng.standard_normal(700),
    )


@workload("linalg", x64=True, tolerance=1e-9)
def solve_1000(rng: Generator) -> Program:
    """One dense system of order 1000."""
    return jnp.linalg.solve, (positive(rng, 1000), rng.standard_normal((1000, 10)))


@workload("linalg", x64=True, tolerance=1e-9)
def band_structure(rng: Generator) -> Program:
    """The levels of a complex Hamiltonian of order 12 at 1000 wave vectors."""

    def bands(k: Array, hops: Array) -> Array:
        h = hops[0] + hops[1] * jnp.exp(1j * k[0]) + hops[2] * jnp.exp(1j * k[1])
        return jnp.linalg.eigvalsh(h + h.conj().T)

    return jax.vmap(bands, (0, None)), (
        rng.uniform(-3, 3, (1000, 2)),
        complex_normal(rng, 3, 12, 12),
    )


@workload("linalg", tolerance=1e-3)
def pinn_laplacian_grad(rng: Generator) -> Program:
    """The gradient of a loss on a network's Laplacian."""

    def loss(weights: Tree, points: Array) -> Array:
        u = lambda x: (
            jnp.tanh(jnp.tanh(jnp.tanh(x @ weights[0]) @ weights[1]) @ weights[2]) @ weights[3]
        )
        return jnp.mean(
            jax.vmap(lambda x: jnp.trace(jax.hessian(u)(x)) + jnp.sin(x).prod())(points) ** 2
        )

    weights = [
        rng.standard_normal(s, np.float32) / s[0] ** 0.5
        for s in [(2, 64), (64, 64), (64, 64), (64,)]
    ]
    return jax.grad(loss), (weights, rng.random((2048, 2), np.float32))


@workload("linalg", x64=True, tolerance=1e-9)
def tensor_network_sweep(rng: Generator) -> Program:
    """Complex contractions along a matrix product state."""

    def run(sites: Array, operator: Array) -> Array:
        def absorb(edge: Array, site: Array) -> Tree:
            edge = jnp.einsum("awb,asc,wstv,btd->cvd", edge, site, operator, site.conj())
            return edge / jnp.linalg.norm(edge), None

        return lax.scan(absorb, jnp.ones((64, 5, 64), complex), sites)[0]

    return run, (complex_normal(rng, 20, 64, 2, 64), complex_normal(rng, 5, 2, 2, 5))


@workload("linalg", x64=True, tolerance=1e-8)
def riccati_recursion(rng: Generator) -> Program:
    """The gains of a linear-quadratic regulator with 36 states."""

    def run(a: Array, b: Array) -> Array:
        def step(p: Array, _: Array) -> Tree:
            gain = jnp.linalg.solve(jnp.eye(12) + b.T @ p @ b, b.T @ p @ a)
            return jnp.eye(36) + a.T @ p @ (a - b @ gain), gain

        return lax.scan(step, jnp.eye(36), length=300)[1]

    return run, (rng.standard_normal((36, 36)) / 7, rng.standard_normal((36, 12)))


@workload("linalg", x64=True, tolerance=1e-8)
def determinant_walkers_grad(rng: Generator) -> Program:
    """Gradients of log Slater determinants of order 64, for 128 walkers."""
    amplitude = lambda x, waves: jnp.linalg.slogdet(jnp.cos(x @ waves))[1]
    return jax.vmap(jax.grad(amplitude), (0, None)), (
        rng.uniform(0, 9, (128, 64, 3)),
        rng.standard_normal((3, 64)),
    )


@workload("linalg", x64=True, tolerance=1e-8)
def phonon_modes(rng: Generator) -> Program:
    """The eigenvalues and a weight of each mode, for 128 dynamical matrices of order 48."""

    def run(matrices: Array) -> Tree:
        squares, modes = jnp.linalg.eigh(matrices)
        return jnp.sqrt(squares), jnp.sum(modes**4, 1)

    return run, (positive(rng, 128, 48),)


# equations


@workload("equations", x64=True, tolerance=1e-8)
def chemistry_cells(rng: Generator) -> Program:
    """Explicit chemistry with 24 species in each of 4096 cells."""
    change = mechanism(rng, 24, 80)
    cell = lambda y, heat: lax.fori_loop(0, 10, lambda _, y: y + 0.01 * change(y, heat + y[0]), y)
    return jax.vmap(cell), (rng.random((4096, 24)), rng.uniform(1, 2, 4096))


@workload("equations", x64=True, tolerance=1e-6)
def lagrangian_pendulums(rng: Generator) -> Program:
    """Chains of five pendulums, with equations of motion derived from the Lagrangian."""

    def lagrangian(q: Tree, v: Tree) -> Tree:
        vx, vy, height, total = jnp.zeros(4)
        for i in range(5):
            vx, vy = vx + v[i] * jnp.cos(q[i]), vy + v[i] * jnp.sin(q[i])
            height = height - jnp.cos(q[i])
            total += (vx**2 + vy**2) / 2 - 9.8 * height
        return total

    def step(_: Array, state: Tree) -> Tree:
        q, v = state
        momentum = jax.grad(lagrangian, 1)
        force = jax.grad(lagrangian)(q, v) - jax.jvp(lambda q: momentum(q, v), (q,), (v,))[1]
        v += 0.002 * jnp.linalg.solve(jax.jacfwd(momentum, 1)(q, v), force)
        return q + 0.002 * v, v

    return jax.vmap(lambda *s: lax.fori_loop(0, 100, step, s)), tuple(
        rng.uniform(-1, 1, (2, 256, 5))
    )


@workload("equations", x64=True, tolerance=1e-7)
def black_hole_geodesics(rng: Generator) -> Program:
    """Light rays near a spinning black hole, by the gradient of their Hamiltonian."""

    def hamiltonian(s: Array) -> Array:
        r, angle, pr, pa, spin = s
        delta, sine = r**2 - 2 * r + 0.81, jnp.sin(angle)
        radial = delta * pr**2 - (r**2 + 0.81 - 0.9 * spin) ** 2 / delta
        return (radial + pa**2 + (spin / sine - 0.9 * sine) ** 2) / (
            2 * (r**2 + 0.81 * jnp.cos(angle) ** 2)
        )

    def flow(s: Array) -> Array:
        g = jax.grad(hamiltonian)(s)
        return jnp.array([g[2], g[3], -g[0], -g[1], 0.0])

    trace = lambda s: lax.fori_loop(0, 100, lambda _, s: s + 0.1 * flow(s + 0.05 * flow(s)), s)
    return jax.vmap(trace), (rng.uniform([25, 1, -1, -3, 4], [30, 2, -0.9, 3, 7], (4096, 5)),)


@workload("equations", x64=True, tolerance=1e-6)
def neuron_fit_grad(rng: Generator) -> Program:
    """The gradient of a Hodgkin-Huxley voltage trace by its conductances, through 10,000 steps."""

    def loss(g: Array, current: Array) -> Array:
        def step(state: Tree, drive: Array) -> Tree:
            v, m, h, n = state
            relax = lambda x, a, b: a / (a + b) + (x - a / (a + b)) * jnp.exp(-0.01 * (a + b))
            ramp = lambda x: x / -jnp.expm1(-x)
            m = relax(m, ramp((v + 40) / 10), 4 * jnp.exp(-(v + 65) / 18))
            h = relax(h, 0.07 * jnp.exp(-(v + 65) / 20), jax.nn.sigmoid((v + 35) / 10))
            n = relax(n, 0.1 * ramp((v + 55) / 10), 0.125 * jnp.exp(-(v + 65) / 80))
            v += 0.01 * (
                drive - g[0] * m**3 * h * (v - 50) - g[1] * n**4 * (v + 77) - g[2] * (v + 54.4)
            )
            return (v, m, h, n), v

        return jnp.mean(lax.scan(step, (-65.0, 0.05, 0.6, 0.32), current)[1] ** 2)

    return jax.grad(loss), (np.array([120, 36, 0.3]), rng.uniform(8, 12, 10_000))


if __name__ == "__main__":
    raise SystemExit(main())
