"""An array with missing elements. It compiles to the code that one would write with two arrays."""

import tenfold
import tenfold.array as xp
from tenfold import dispatch
from tenfold.dispatch import TensorLike


class Masked(dispatch.ExtensionType):
    values: xp.Array
    valid: xp.Array

    def __post_init__(self):
        if self.values.shape != self.valid.shape:
            raise ValueError(f"values are {self.values.shape}, but valid is {self.valid.shape}")

    def tolist(self):
        """Of one with a single axis, with None for what is missing."""
        return [x if valid else None for x, valid in zip(self.values.tolist(), self.valid.tolist())]


def values_of(x):
    return x.values if isinstance(x, Masked) else x


def valid_of(x):
    return x.valid if isinstance(x, Masked) else xp.ones_like(x, dtype=xp.bool)


@dispatch.dispatch_for_unary_elementwise_apis(Masked)
def unary(api_func, x):
    values = api_func(x.values)
    return Masked(values, xp.broadcast_to(x.valid, values.shape))


# Plain arrays match these types too, but a handler fires only if one argument is Masked.
@dispatch.dispatch_for_binary_elementwise_apis(Masked | TensorLike, Masked | TensorLike)
def binary(api_func, x, y):
    return Masked(api_func(values_of(x), values_of(y)), valid_of(x) & valid_of(y))


@dispatch.dispatch_for_api(xp.sum)
def masked_sum(x: Masked, **options):
    return xp.sum(xp.where(x.valid, x.values, xp.zeros_like(x.values)), **options)


@dispatch.dispatch_for_api(xp.mean)
def masked_mean(x: Masked, **options):
    return xp.sum(x, **options) / xp.sum(x.valid, dtype=x.values.dtype, **options)


@dispatch.dispatch_for_api(xp.concat)
def masked_concat(arrays: list[Masked | TensorLike], *, axis=0):
    values = xp.concat(map(values_of, arrays), axis=axis)
    return Masked(values, xp.concat(map(valid_of, arrays), axis=axis))


@dispatch.dispatch_for_api(xp.getitem)
def masked_getitem(x: Masked, key):
    return Masked(x.values[key], x.valid[key])


@tenfold.jit
def root_mean_square_error(predicted, measured):
    """Ordinary array code, which knows nothing of masks."""
    error = predicted - measured
    return xp.sqrt(xp.mean(error * error))


if __name__ == "__main__":
    predicted = Masked([1.0, 2.0, 3.0, 4.0], [True, True, True, False])
    measured = Masked([2.0, 99.0, 10.0, 4.0], [True, False, True, True])
    print((measured - predicted).tolist())  # [1.0, None, 7.0, None]
    print(root_mean_square_error(predicted, measured))  # 5.0
