"""ExtensionType, and the two examples that are built on it."""

import copy
import dataclasses
import pickle
import re
import runpy
import typing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tenfold
import tenfold.array as xp
from tenfold.dispatch import ExtensionType

EXAMPLES = Path(__file__).parents[2] / "examples" / "python"


class Scaled(ExtensionType):
    values: xp.Array
    scale: float = 1.0

    @tenfold.jit
    def total(self):
        return xp.sum(self.values) * self.scale


class Tree(ExtensionType):
    leaves: tuple[xp.Array, ...]
    named: dict[str, Scaled]
    sizes: list[int]
    mode: typing.Literal["fast", "exact"] = "fast"
    rest: "Tree | None" = None
    limit: typing.ClassVar[int] = 3


def test_fields_are_converted():
    tree = Tree([[1, 2], np.ones(1)], {"a": Scaled([0.5], scale=2)}, sizes=[3, 4])
    assert [type(leaf) for leaf in tree.leaves] == [xp.Array, xp.Array]
    assert (tree.leaves[0].tolist(), tree.sizes, tree.rest) == ([1, 2], (3, 4), None)
    assert repr(tree.named["a"]) == "Scaled(values=Array([0.5], dtype=float64), scale=2.0)"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Scaled("text"), "field Scaled.values .* got a str"),
        (lambda: Scaled([1], "text"), "static field Scaled.scale .* expected float, but got str"),
        (lambda: Scaled(), "missing 1 required .*'values'"),
        (lambda: Tree([], {}, [1.5]), "Tree.sizes .* expected int, but got float"),
        (lambda: Tree([], {}, [], "slow"), "Tree.mode .* expected typing.Literal"),
        (lambda: Tree([], {}, [], rest=3), "Tree.rest .* got int"),
        (lambda: type("T", (ExtensionType,), {"__annotations__": {"x": set}})({1}), "unhashable"),
        (lambda: bool(Scaled([1])), "no truth value"),
    ],
)
def test_bad_values_are_refused(make, message):
    with pytest.raises(TypeError, match=message):
        make()


def test_it_is_immutable():
    given = xp.asarray([1.0])
    scaled = Scaled(given)
    for name in ("values", "scale", "new"):
        with pytest.raises(AttributeError, match="Scaled is immutable"):
            setattr(scaled, name, 2.0)
    with pytest.raises(AttributeError, match="Scaled is immutable"):
        del scaled.values
    given[0] = 5.0
    for same in (scaled, copy.copy(scaled), pickle.loads(pickle.dumps(scaled))):
        assert same.values.tolist() == [1.0]
    assert dataclasses.replace(scaled, scale=3).scale == 3.0


def test_a_subclass_with_its_own_constructor():
    class Shifted(Scaled):
        shift: int = 0

        def __init__(self, size):
            self.values = [1.0] * size
            self.shift = size

    shifted = tenfold.jit(lambda x: x)(Shifted(2))
    assert (type(shifted), shifted.values.tolist(), shifted.shift) == (Shifted, [1, 1], 2)


def test_jit_compiles_once_for_each_static_value():
    assert [float(Scaled([x, 1.0], k).total()) for x, k in [(1, 2), (2, 2), (2, 3)]] == [4, 6, 9]
    assert Scaled.total.cache_size() == 2


def test_nests_pass_in_and_out_of_jit():
    @tenfold.jit
    def grow(tree):
        return Tree([tree.leaves[0] + tree.named["a"].values, 2], {}, [1], rest=tree)

    grown = grow(Tree([[1, 2]], {"a": Scaled([0.5])}, [3]))
    assert [leaf.tolist() for leaf in grown.leaves] == [[1.5, 2.5], 2]
    assert (grown.sizes, grown.rest.sizes) == ((1,), (3,))


@pytest.mark.parametrize("run", [lambda f: f, tenfold.jit], ids=["eager", "jit"])
def test_it_passes_through_control_flow(run):
    def doubled(x):
        return Scaled(x.values * 2, x.scale)

    def compute(x):
        x = xp.while_loop(lambda x: x.values < 10, doubled, x)
        x = xp.cond(x.values > 0, doubled, lambda x: x, x)
        return xp.scan(lambda x, _: (doubled(x), x), x, length=2)

    last, stacked = run(compute)(Scaled(3.0, 7))
    assert (float(last.values), stacked.values.tolist(), stacked.scale) == (96, [24, 48], 7)


def example(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__"))


def code_of(function, *args):
    """Without the places in the source."""
    return re.sub(r", metadata=\{.*?\}", "", function.optimized_hlo(*args))


def test_the_masked_array_compiles_to_the_plain_arithmetic(capsys):
    module = example("masked_array")
    assert capsys.readouterr().out == "[1.0, None, 7.0, None]\n5.0\n"

    @tenfold.jit
    def root_mean_square_error(a, a_valid, b, b_valid):
        error, valid = a - b, a_valid & b_valid
        squares = error * error
        total = xp.sum(xp.where(valid, squares, xp.zeros_like(squares)))
        return xp.sqrt(total / xp.sum(valid, dtype=a.dtype))

    x, y = module.predicted, module.measured
    plain = code_of(root_mean_square_error, x.values, x.valid, y.values, y.valid)
    assert code_of(module.root_mean_square_error, x, y) == plain
    assert xp.concat([-x[2:], [5.0]]).tolist() == [-3, None, 5]
    assert (np.ones(4) + 2 * x).tolist() == [3, 5, 7, None]


def test_the_units_compile_to_the_plain_arithmetic(capsys):
    module = example("units")
    assert capsys.readouterr().out.splitlines() == [
        "57.0 m^2 kg s^-2",
        "add needs equal units, but got m^2 kg and m^2 kg s^-3",
    ]
    quantities = module.mass, module.speed, module.height, module.gravity
    plain = code_of(module.energy, *(quantity.magnitude for quantity in quantities))
    assert code_of(module.energy, *quantities) == plain
    assert str(xp.sqrt(module.height / module.gravity).unit) == "s"
    with pytest.raises(module.UnitError, match="sin needs a pure number, but got m"):
        xp.sin(module.height)
