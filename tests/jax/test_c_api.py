"""The plugin as a client other than JAX calls it. Each field of a struct here takes one word."""

import ctypes

import pytest

import tenfold

CLIENT_CREATE, CLIENT_COMPILE, GET_EXECUTABLE, MEMORY_STATS = 10, 20, 51, 96
UNWRITTEN = 0x5555555555555555
NEGATE = b"""func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = stablehlo.negate %x : tensor<3xf32>
  return %y : tensor<3xf32>
}"""


def call(slot, *fields, declared=None):
    """Returns the fields after the call. `declared` is how many of them struct_size covers."""
    get_api = ctypes.CDLL(str(tenfold.plugin_path())).GetPjrtApi
    get_api.restype = ctypes.c_void_p
    address = ctypes.c_void_p.from_address(get_api() + 40 + 8 * slot).value
    words = (ctypes.c_uint64 * (2 + len(fields)))(16 + 8 * (declared or len(fields)), 0, *fields)
    assert ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(address)(words) is None
    return list(words)[2:]


@pytest.fixture(scope="module")
def compiled_from_text():
    client = call(CLIENT_CREATE, *[0] * 9)[6]
    code, kind = ctypes.create_string_buffer(NEGATE), ctypes.create_string_buffer(b"mlir")
    fields = 48, 0, ctypes.addressof(code), len(NEGATE), ctypes.addressof(kind), 4
    program = (ctypes.c_uint64 * 6)(*fields)
    loaded = call(CLIENT_COMPILE, client, ctypes.addressof(program), 0, 0, 0)[4]
    return call(GET_EXECUTABLE, loaded, 0)[1]


def test_every_memory_statistic_is_given(compiled_from_text):
    _, _, *statistics = call(MEMORY_STATS, compiled_from_text, *[UNWRITTEN] * 15)
    assert statistics == [12, 12, 0, 0, *[0] * 5, 24, 24, 24, 24, 0]


def test_nothing_is_written_past_an_older_callers_struct(compiled_from_text):
    fields = call(MEMORY_STATS, compiled_from_text, *[UNWRITTEN] * 15, declared=11)
    assert fields[10:] == [0, *[UNWRITTEN] * 5]
