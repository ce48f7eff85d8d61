"""Handlers that are chosen by type, and the fallbacks."""

import collections
import functools
import inspect
import pickle
import subprocess
import sys
import typing
import warnings

import numpy as np
import pytest

import tenfold
import tenfold.array as xp
from tenfold import dispatch
from tenfold.dispatch import TensorLike, add_dispatch_support, dispatch_for_api


class Masked(dispatch.ExtensionType):
    values: xp.Array
    valid: xp.Array


class Other(dispatch.ExtensionType):
    values: xp.Array


class Foreign:
    pass


M = Masked([1.0, -2.0], [True, False])
A = xp.asarray([10.0, 20.0])


@pytest.fixture
def handle():
    """`handle(decorator, handler)` registers it until the test ends."""
    handlers = []

    def register(decorator, handler):
        assert decorator(handler) is handler
        handlers.append(handler)
        return handler

    yield register
    for handler in set(handlers):
        dispatch.unregister_dispatch_for(handler)


def new_op():
    @add_dispatch_support
    def combine(x, y=None, name=None, *, scale=1):
        """Its docstring."""
        if isinstance(x, Foreign | list) or isinstance(y, Foreign):
            raise TypeError("rejected")
        return "plain"

    return combine


def as_given(*args, **kwargs):
    return args, kwargs


def fires(*args, **kwargs):
    return "handler"


@pytest.mark.parametrize("first", ["array", "dispatch"])
def test_either_package_may_be_imported_first(first):
    code = f"import tenfold.{first}; from tenfold.dispatch import *; ExtensionType, Operators;"
    subprocess.run([sys.executable, "-c", f"{code} assert unary_elementwise_apis()"], check=True)


def test_an_op_is_like_its_function():
    op = new_op()
    assert (op.__name__, op.__doc__, op.__module__) == ("combine", "Its docstring.", __name__)
    assert str(inspect.signature(op)) == "(x, y=None, name=None, *, scale=1)"
    assert pickle.loads(pickle.dumps(xp.linalg.solve)) is xp.linalg.solve

    class Owner:
        method = add_dispatch_support(lambda self, x: (self, x))

    owner = Owner()
    assert owner.method(1) == (owner, 1)


@pytest.mark.parametrize("is_outside", [True, False])
def test_an_op_under_another_decorator(handle, is_outside):
    def deprecated(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            warnings.warn(f"{function.__name__} is old", DeprecationWarning, stacklevel=2)
            return function(*args, **kwargs)

        return wrapper

    def old(x, y=2):
        return x * y

    op = (
        deprecated(add_dispatch_support(old))
        if is_outside
        else add_dispatch_support(deprecated(old))
    )
    handle(dispatch_for_api(op, {"x": Masked}), fires)
    assert str(inspect.signature(op)) == "(x, y=2)"
    with pytest.warns(DeprecationWarning, match="old is old"):
        assert (op(3), op(M)) == (6, "handler")


def test_a_generator_is_read_once(handle):
    op = add_dispatch_support(iterable_parameters=["items"])(lambda items: sum(items))
    handle(dispatch_for_api(op, {"items": list[Masked]}), lambda items: len(items))
    assert op(M for _ in range(3)) == op(items=iter([M, M, M])) == 3
    assert op(i for i in range(5)) == op(items={4, 6}) == 10


@pytest.mark.parametrize("signature", [{"x": Masked, "y": Other}, {0: Masked, 1: Other}])
def test_a_signature_by_names_or_positions(handle, signature):
    op, other = new_op(), Other([1])
    handle(dispatch_for_api(op, signature), fires)
    for _ in range(2):
        assert op(M, other) == op(M, y=other) == op(y=other, x=M) == "handler"
        assert op(other, M) == op(y=M, x=other) == op(M) == op(M, name=other) == "plain"


def test_several_signatures_and_unlisted_parameters(handle):
    op = new_op()
    handle(dispatch_for_api(op, {"x": Masked}, {"y": Masked}), fires)
    assert {op(M), op(M, "any"), op(None, M), op(M, M)} == {"handler"}
    assert op(A, A) == "plain"


def test_a_signature_from_annotations(handle):
    def add(x1: "Masked", x2: Masked | xp.Array, *, name: str | None = None) -> Masked:
        return Masked(xp.add(x1.values, getattr(x2, "values", x2)), x1.valid)

    handle(dispatch_for_api(xp.add), add)
    assert (M + A).values.tolist() == [11, 18]
    assert tenfold.jit(lambda m: m + m)(M).values.tolist() == [2, -4]
    with pytest.raises(TypeError, match="got a Masked"):
        xp.add(M, 1.0)


@pytest.mark.parametrize(
    ("annotation", "matching", "others"),
    [
        (typing.Union[Masked, xp.Array], [M], [A, None]),  # noqa: UP007
        (Masked | None, [M], [None, A]),
        (list[Masked], [[M], (M, M)], [[], [M, A], M, [[M]]]),
        (typing.List[Masked | TensorLike], [[A, M], [1, M, [2]]], [[A, A], [M, "x"]]),  # noqa: UP006
        (typing.Sequence[Masked | None] | Masked, [[None, M], M], [[None]]),
        (list[list[Masked] | list[int]], [[[M], [1]]], [[[M, 1]], [[M], [M, 1]]]),
    ],
)
def test_the_types_in_a_signature(handle, annotation, matching, others):
    op = add_dispatch_support(lambda x: "plain")
    handle(dispatch_for_api(op, {"x": annotation}), fires)
    for _ in range(2):
        assert {op(value) for value in matching} == {"handler"}
        assert {op(value) for value in others} == {"plain"}


def test_an_optional_matches_its_default(handle):
    op = new_op()
    handle(dispatch_for_api(op, {"x": Masked, "y": Masked | None}), fires)
    assert (op(M), op(M, None), op(M, M), op(M, 1)) == ("handler", "handler", "handler", "plain")


def test_the_type_of_variadic_arguments_is_that_of_each(handle):
    op = add_dispatch_support(lambda *arrays: "plain")
    handle(dispatch_for_api(op, {"arrays": Masked | xp.Array}), fires)
    assert (op(A, M), op(A, A), op(M, 1), op()) == ("handler", "plain", "plain", "plain")


def test_tensor_like_and_cached_checkers():
    check = dispatch.make_type_checker(TensorLike).check
    assert all(map(check, [A, np.ones(2), np.float32(1), True, 1, 1.0, 1j, [[1], [2]], (A, A)]))
    assert not any(map(check, [M, None, "1", [1, None], Foreign(), np.ma.array([1])]))
    assert dispatch.make_type_checker(list[Masked]) is dispatch.make_type_checker(list[Masked])
    assert [dispatch.make_type_checker(Masked | int).check(x) for x in (A, 1, M)] == [0, 1, 2]


def test_a_registered_type_and_its_subclasses_are_dispatchable(handle):
    op, Pair = new_op(), collections.namedtuple("Pair", "a b")
    handle(dispatch_for_api(op, {"x": Pair}), fires)
    assert op(Pair(1, 2)) == "plain"
    assert dispatch.register_dispatchable_type(Pair) is Pair
    assert op(Pair(1, 2)) == op(type("Child", (Pair,), {})(1, 2)) == "handler"


def test_variadic_handlers_get_the_call_as_it_was(handle):
    op = new_op()
    handle(dispatch_for_api(op, {"x": Masked}), as_given)
    assert op(M, 1) == ((M, 1), {})
    assert op(y=1, x=M, name="n") == ((), {"y": 1, "x": M, "name": "n"})


def test_a_handler_without_defaults_gets_those_of_the_op(handle):
    op = new_op()
    handle(dispatch_for_api(op, {"x": Masked}), lambda x, y, scale: (y, scale))
    assert (op(M), op(M, 2, "name"), op(M, scale=3)) == ((None, 1), (2, 1), (None, 3))


def test_a_name_that_the_handler_leaves_out_is_a_scope(handle):
    op = new_op()
    handle(dispatch_for_api(op, {"x": Masked}), lambda x, y, scale: xp.exp(x.values, name="in"))
    handle(dispatch.dispatch_for_unary_elementwise_apis(Masked), lambda f, x: f(x.values))
    text = tenfold.jit(lambda m: (op(m, name="a"), op(m, 1, "b"), xp.sin(m, name="c"))).hlo(M)
    assert all(f'op_name="{name}"' in text for name in ("a/in", "b/in", "c"))


def test_the_choice_is_made_once_for_each_combination_of_types(handle):
    checks = []

    class Counting(type):
        def __instancecheck__(cls, value):
            checks.append(value)
            return True

    op = add_dispatch_support(lambda x: "plain")
    handle(dispatch_for_api(op, {"x": list[Counting("Counted", (), {})]}), fires)
    assert {op([M] * length) for length in range(1, 9)} == {"handler"}
    assert len(checks) == 1
    assert {op([type("New", (), {})()]) for _ in range(1100)} == {"plain"}
    endless = []
    endless += [endless, endless]
    assert (op(endless), op([M])) == ("plain", "handler")


def test_two_matching_handlers_are_an_error_and_unregistering_mends_it(handle):
    op = new_op()
    handle(dispatch_for_api(op, {"x": Masked}), fires)
    assert op(M, M) == "handler"
    dispatch_for_api(op, {"y": Masked})(as_given)
    with pytest.raises(ValueError, match="two handlers match .*: fires and as_given"):
        op(M, M)
    dispatch.unregister_dispatch_for(as_given)
    assert (op(M, M), op(1, M)) == ("handler", "plain")


def test_a_handler_may_decline(handle):
    op = new_op()
    handle(dispatch_for_api(op, {"x": Masked}), lambda *args, **kwargs: NotImplemented)
    assert op(M) == "plain"


def unary(api_func, x):
    return Masked(api_func(x.values), x.valid)


def binary(api_func, x, y):
    return Masked(api_func(x.values, y.values), x.valid & y.valid)


@pytest.mark.parametrize("run", [lambda f: f, tenfold.jit], ids=["eager", "jit"])
def test_elementwise_handlers(handle, run):
    handle(dispatch.dispatch_for_unary_elementwise_apis(Masked), unary)
    handle(dispatch.dispatch_for_binary_elementwise_apis(Masked, Masked), binary)

    def compute(m, n):
        return abs(m), xp.negative(x=m), xp.clip(m, -1, max=0), m * n, xp.subtract(x2=m, x1=n)

    results = run(compute)(M, Masked([3.0, 4.0], [True, True]))
    assert [r.values.tolist() for r in results] == [[1, 2], [-1, 2], [0, -1], [3, -8], [2, 6]]
    assert all(r.valid.tolist() == [True, False] for r in results)


@pytest.mark.parametrize("run", [lambda f: f, tenfold.jit], ids=["eager", "jit"])
def test_conversions_and_look_alikes_are_elementwise(handle, run):
    handle(dispatch.dispatch_for_unary_elementwise_apis(Masked), unary)

    def compute(m):
        return xp.astype(m, xp.int8), xp.ones_like(m, dtype=xp.int8), xp.full_like(m, 7, name="n")

    results = run(compute)(M)
    assert [r.values.tolist() for r in results] == [[1, -2], [1, 1], [7, 7]]
    assert [r.values.dtype for r in results] == [xp.int8, xp.int8, xp.float64]


def test_a_handler_may_open_a_scope_with_its_optional_name(handle):
    def add(x1: Masked, x2: Masked, name=None):
        with tenfold.name_scope(name):
            return xp.add(x1.values, x2.values, name="in")

    handle(dispatch_for_api(xp.add), add)
    text = tenfold.jit(lambda m: (m + m, xp.add(m, m, name="out"))).hlo(M)
    assert 'op_name="in"' in text and 'op_name="out/in"' in text


def test_updates_and_branches_reach_handlers(handle):
    handle(dispatch_for_api(xp.setitem, {"value": Masked}), lambda x, key, value: value)
    handle(dispatch_for_api(xp.update_at, {"value": Masked}), fires)
    handle(dispatch_for_api(xp.cond, {"pred": Masked}), fires)
    assert A.at[:].set(M) is M
    assert A.at[:].add(M) == xp.cond(M, abs, abs, A) == "handler"
    with pytest.raises(TypeError, match="gives a Masked, which an Array cannot become"):
        A[:] = M


def test_elementwise_handlers_cover_later_ops_until_unregistered():
    def new_ops():
        one, two = (
            add_dispatch_support(lambda x, k=2: x * k),
            add_dispatch_support(lambda a, b: a - b),
        )
        return dispatch.register_unary_elementwise_api(
            one
        ), dispatch.register_binary_elementwise_api(two)

    dispatch.dispatch_for_unary_elementwise_apis(Masked)(unary)
    dispatch.dispatch_for_binary_elementwise_apis(Masked, Masked)(binary)
    one, two = new_ops()
    assert (one(M, 3).values.tolist(), two(M, b=M).values.tolist()) == ([3, -6], [0, 0])
    dispatch.unregister_dispatch_for(unary)
    dispatch.unregister_dispatch_for(binary)
    for op in (one, new_ops()[0], xp.abs):
        with pytest.raises(TypeError, match="got a Masked"):
            op(M)


def test_a_handler_for_one_op_goes_before_an_elementwise_one(handle):
    handle(dispatch_for_api(xp.abs, {"x": Masked}), fires)
    handle(dispatch.dispatch_for_unary_elementwise_apis(Masked), unary)
    assert (abs(M), (-M).values.tolist()) == ("handler", [-1, 2])


def test_operators_reach_handlers_from_either_side(handle):
    either = Masked | TensorLike
    handle(
        dispatch.dispatch_for_binary_elementwise_apis(either, either), lambda f, x, y: (f, y is M)
    )
    handle(dispatch_for_api(xp.matmul, {0: Masked}, {1: Masked}), fires)
    for plain in (A, np.ones(2), np.float64(1), 2):
        assert (plain - M, M / plain) == ((xp.subtract, True), (xp.divide, False))
        assert M @ plain == plain @ M == "handler"
    assert (M < 1, M == 1) == ((xp.less, False), (xp.equal, False))


def test_a_fallback_is_tried_only_after_a_rejection(handle):
    op = new_op()
    handle(dispatch.dispatch_for_types(op, Foreign, int), lambda x, y=None, extra=5: (y, extra))
    assert op(1) == "plain"
    assert (op(Foreign()), op([Foreign()], y=2), op(Foreign(), extra=6)) == (
        (None, 5),
        (2, 5),
        (None, 6),
    )
    assert op(Foreign(), 2, None, scale=1) == (2, 5)
    with pytest.raises(TypeError, match="sets 'scale', which its handler .* does not take"):
        op(Foreign(), scale=2)
    with pytest.raises(TypeError, match="rejected") as raised:
        op(["other"])
    assert raised.traceback[-1].name == "combine"


@pytest.mark.parametrize("run", [lambda f: f, tenfold.jit], ids=["eager", "jit"])
def test_a_fallback_for_a_library_op(handle, run):
    handle(dispatch.dispatch_for_types(xp.add, Foreign), lambda x1, x2: x1 * 2)
    assert run(lambda x: x + Foreign())(A).tolist() == [20, 40]


def test_only_type_and_value_errors_are_rejections(handle):
    @add_dispatch_support
    def fail(error):
        raise error

    handle(dispatch.dispatch_for_types(fail, Exception), lambda error: "handler")
    assert fail(TypeError()) == fail(ValueError()) == "handler"
    with pytest.raises(KeyError):
        fail(KeyError())


class Symbol(dispatch.Operators):
    def __init__(self, text):
        self.text = text

    def __repr__(self):
        return self.text


def is_symbolic(value):
    if isinstance(value, slice):
        value = [value.start, value.stop, value.step]
    is_list = isinstance(value, list | tuple)
    return any(map(is_symbolic, value)) if is_list else isinstance(value, Symbol)


class Tracer(dispatch.GlobalOpDispatcher):
    def handle(self, op, args, kwargs):
        if not is_symbolic([*args, *kwargs.values()]):
            return self.NOT_SUPPORTED
        words = [*map(str, args), *(f"{name}={value}" for name, value in kwargs.items())]
        return Symbol(f"{op.__qualname__}({', '.join(words)})")


def test_a_symbolic_tracer():
    def softmax(x):
        powers = xp.exp(xp.asarray(x))
        return powers / xp.sum(powers)

    x, y = Symbol("x"), Symbol("y")
    with Tracer():
        assert str(xp.sum(abs(x) + y, axis=3)) == "sum(add(abs(x), y), axis=3)"
        assert str(2 * x @ xp.linalg.solve(x, y)) == "matmul(multiply(2, x), linalg.solve(x, y))"
        assert str(xp.concat(each for each in (x, y))) == "concat([x, y])"
        assert str(x[0, :y]) == "getitem(x, (0, slice(None, y, None)))"
        assert str(A[y]) == "getitem([10. 20.], y)"
        assert str(A[:y]) == "getitem([10. 20.], slice(None, y, None))"
        assert str(A.at[0].set(y)) == "setitem([10. 20.], 0, y)"
        assert str(xp.take(A, y)) == "take([10. 20.], y)"
        assert str(softmax(x)) == "divide(exp(asarray(x)), sum(exp(asarray(x))))"
        assert (A + A).tolist() == [20, 40]
        with pytest.raises(TypeError, match="got a str"):
            xp.abs("x")
        with pytest.raises(TypeError, match="not iterable"):
            list(x)
    with pytest.raises(TypeError, match="got a Symbol"):
        xp.abs(x)


def built_in_ops():
    return [op for op in dispatch.apis_with_type_based_dispatch() if "tenfold" in op.__module__]


def call_with(value, op):
    """The value stands for each required argument."""
    required = [p for p in inspect.signature(op).parameters.values() if p.default is p.empty]
    args = [value for p in required if p.kind < p.KEYWORD_ONLY]
    return op(*args, **{p.name: value for p in required if p.kind is p.KEYWORD_ONLY})


@pytest.mark.parametrize("run", [lambda f: f, tenfold.jit], ids=["eager", "jit"])
def test_a_global_dispatcher_sees_every_op_and_not_its_parts(run):
    class Namer(dispatch.GlobalOpDispatcher):
        def handle(self, op, args, kwargs):
            seen.append(op)
            return op.__qualname__

    seen, ops = [], built_in_ops()
    with Namer():
        names = run(lambda: [call_with(Symbol("x"), op) for op in ops])()
    assert (names, seen) == ([op.__qualname__ for op in ops], ops)


@pytest.mark.parametrize(
    "call",
    [
        lambda: xp.take(M, 0),
        lambda: xp.repeat(M, 2),
        lambda: xp.concat([M], axis=None),
        lambda: xp.full(2, M),
        lambda: A.at[:].set(M),
    ],
)
def test_an_op_without_a_handler_does_not_reach_those_of_its_parts(handle, call):
    for part in (xp.reshape, xp.asarray):
        handle(dispatch_for_api(part, {0: Masked}), fires)
    with pytest.raises(TypeError, match="got a Masked.*register a handler"):
        call()


def test_the_look_ups(handle):
    assert {xp.add, xp.concat, xp.linalg.solve} <= set(dispatch.apis_with_type_based_dispatch())
    assert {xp.abs, xp.cos} <= set(dispatch.unary_elementwise_apis())
    assert {xp.add, xp.less} <= set(dispatch.binary_elementwise_apis())
    handle(dispatch_for_api(xp.add, {0: Masked, 1: int}, {0: Other}), fires)
    handle(dispatch_for_api(xp.concat, {"arrays": list[Masked | xp.Array]}), fires)
    assert dispatch.type_based_dispatch_signatures_for(Masked) == {
        xp.add: [{"x1": Masked, "x2": int}],
        xp.concat: [{"arrays": list[Masked | xp.Array]}],
    }


def test_the_decorators_list_their_ops():
    one, two = "* `abs(x, *, name=None)`", "* `add(x1, x2, *, name=None)`"
    assert all(line in dispatch_for_api.__doc__ for line in (one, two, "`linalg.solve("))
    for decorator, listed, unlisted in [
        (dispatch.dispatch_for_unary_elementwise_apis, one, two),
        (dispatch.dispatch_for_binary_elementwise_apis, two, one),
    ]:
        assert listed in decorator.__doc__ and unlisted not in decorator.__doc__


def bare(x1, x2):
    pass


def keyword_annotated(x1, x2, *, name: Masked):
    pass


def on_add(*signatures, handler=bare):
    dispatch_for_api(xp.add, *signatures)(handler)


X1 = {"x1": Masked}
BOTH_LISTS = r"\(x1, why\), but add has \(x1, x2, \*, name=None\)"
MISTAKES = [
    (lambda: dispatch_for_api(bare, X1), ValueError, "bare does not support dispatch"),
    (lambda: dispatch.dispatch_for_types(bare, int), ValueError, "bare does not support"),
    (lambda: dispatch.register_unary_elementwise_api(bare), ValueError, "bare does not support"),
    (lambda: add_dispatch_support(xp.add), ValueError, "add already has dispatch support"),
    (lambda: add_dispatch_support(3), TypeError, "takes a function, but got 3"),
    (lambda: on_add(), ValueError, "at least one signature for add"),
    (lambda: on_add({}), ValueError, "signature for add is empty"),
    (lambda: on_add([Masked]), TypeError, "signature must be a dict"),
    (lambda: on_add({None: Masked}), TypeError, "signature must be a dict"),
    (lambda: on_add(X1, handler="text"), TypeError, "must be callable, but got 'text'"),
    (lambda: on_add(X1, handler=lambda x1, why: 0), ValueError, BOTH_LISTS),
    (lambda: on_add(X1, handler=lambda x1, x2, extra=0: 0), ValueError, r"extra=0\), but add"),
    (lambda: on_add(X1, handler=lambda x1, **rest: 0), ValueError, r"rest\), but add"),
    (lambda: dispatch.dispatch_for_types(xp.add, int)(lambda x1, why: 0), ValueError, BOTH_LISTS),
    (lambda: dispatch.dispatch_for_types(xp.add, int)(1), TypeError, "must be callable"),
    (lambda: dispatch.dispatch_for_types(xp.add), TypeError, "one or more classes"),
    (lambda: on_add({"z": Masked}), ValueError, "unknown parameter 'z'"),
    (lambda: on_add({2: Masked}), ValueError, "unknown parameter 2"),
    (lambda: on_add({0: Masked, "x1": int}), ValueError, "both name and position"),
    (lambda: on_add({"name": Masked}), ValueError, "'name', which is keyword-only"),
    (lambda: on_add(handler=keyword_annotated), ValueError, "'name', which is keyword-only"),
    (lambda: on_add({"x1": tuple[Masked]}), ValueError, "not support the annotation tuple"),
    (lambda: on_add({"x1": [Masked]}), ValueError, "not support the annotation"),
    (lambda: dispatch.dispatch_for_unary_elementwise_apis(3), ValueError, "annotation 3"),
    (lambda: dispatch.dispatch_for_unary_elementwise_apis(Masked)(abs), ValueError, "api_func, x"),
    (lambda: dispatch.register_unary_elementwise_api(xp.abs), ValueError, "abs is already"),
    (lambda: dispatch.register_binary_elementwise_api(xp.abs), ValueError, r"with \(x, y\)"),
    (lambda: add_dispatch_support(iterable_parameters="x"), TypeError, "list or tuple of names"),
    (lambda: add_dispatch_support(bare, [0]), TypeError, "list or tuple of names"),
    (lambda: add_dispatch_support(bare, ["z"]), ValueError, "iterable_parameters has 'z'"),
    (lambda: dispatch.unregister_dispatch_for(bare), ValueError, "bare was never registered"),
    (lambda: Tracer().unregister(), ValueError, "Tracer was never registered"),
    (lambda: dispatch.register_dispatchable_type(3), TypeError, "takes a class"),
    (lambda: dispatch.register_dispatchable_type(Masked), ValueError, "already dispatchable"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), MISTAKES)
def test_mistakes_fail_at_registration(mistake, error, message):
    with pytest.raises(error, match=message):
        mistake()
    assert dispatch.type_based_dispatch_signatures_for(Masked) == {}


def test_a_second_elementwise_handler_for_the_same_types_is_refused(handle):
    handle(dispatch.dispatch_for_unary_elementwise_apis(Masked), unary)
    handle(dispatch.dispatch_for_binary_elementwise_apis(Masked, Masked), binary)
    with pytest.raises(ValueError, match="unary is already the unary elementwise .*Masked"):
        dispatch.dispatch_for_unary_elementwise_apis(Masked)(fires)
    with pytest.raises(ValueError, match="binary is already the binary elementwise .*Masked"):
        dispatch.dispatch_for_binary_elementwise_apis(Masked, Masked)(fires)
