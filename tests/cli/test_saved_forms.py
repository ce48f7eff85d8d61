"""Text files as editors and shells save them."""

import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

HLO = """HloModule m

// doubles, déjà
ENTRY main {
  x = f32[2] constant({1.5, 2})
  ROOT y = f32[2] add(x, x)
}
"""

STABLEHLO = """#loc = loc("modèle.py":1:2)
module @m {
  // doubles
  func.func @main() -> tensor<2xf32> {
    %x = stablehlo.constant dense<[1.5, 2.0]> : tensor<2xf32>
    %y = stablehlo.add %x, %x : tensor<2xf32> loc(#loc)
    return %y : tensor<2xf32>
  }
}
"""

GRAPH = """# doubles
node {
  name: "x" op: "Const"
  attr { key: "dtype" value { type: DT_FLOAT } }
  attr { key: "value" value { tensor {
    dtype: DT_FLOAT tensor_shape { dim { size: 2 } } float_val: [1.5, 2]
  } } }
}
node { name: "y" op: "AddV2" input: "x" input: "x" }
# the end
"""

CONFIG = """# one result
fetch { id { node_name: "y" } name: "arr_0" }
"""

CHECKS = """func.func @right() {
  %x = stablehlo.constant dense<1> : tensor<i32>
  check.expect_eq_const %x, dense<1> : tensor<i32>
  func.return
}
// -----
func.func @wrong() {
  %x = stablehlo.constant dense<1> : tensor<i32>
  check.expect_eq_const %x, dense<2> : tensor<i32>
  func.return
}
"""

MANIFEST = """résumé?1.mlir:wrong i32 -- as planned
"""

FORMS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "tabs": lambda text: text.replace("  ", "\t").replace(" = ", "\t=\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "all at once": lambda text: (
        text.rstrip().replace("\n", " \t\r\n").replace("  ", "\t").encode("utf-8-sig")
    ),
}

FOLDER = Path("Mes modèles")
FILES = {
    "un été.hlo": HLO,
    "un été.mlir": STABLEHLO,
    "un été.pbtxt": GRAPH,
    "à lire.pbtxt": CONFIG,
    "résumé 1.mlir": CHECKS,
    "à sauter.txt": MANIFEST,
}
GRAPH_COMMAND = "run 'Mes modèles/un été.pbtxt' --config 'Mes modèles/à lire.pbtxt'"
RUNS = ["run 'Mes modèles/un été.hlo'", "run 'Mes modèles/un été.mlir'", GRAPH_COMMAND]
TEST_COMMAND = "test 'Mes modèles/résumé 1.mlir' --skip 'Mes modèles/à sauter.txt'"


def save_all(encode):
    FOLDER.mkdir()
    for name, text in FILES.items():
        (FOLDER / name).write_bytes(encode(text))


@pytest.mark.parametrize("form", FORMS)
def test_every_format_is_read(tenfold, form):
    save_all(FORMS[form])
    for command in RUNS:
        tenfold(f"{command} --outputs 'Mes modèles/côté b.npz'")
        assert np.load(FOLDER / "côté b.npz")["arr_0"].tolist() == [3, 4]
        (FOLDER / "côté b.npz").unlink()
    assert tenfold(TEST_COMMAND).stdout.endswith("1 passed, 0 failed, 1 skipped\n")


@pytest.mark.parametrize("form", FORMS)
def test_an_error_has_its_path_and_line(tenfold, form):
    save_all(lambda text: FORMS[form](text.replace("add", "adder")))
    assert tenfold(RUNS[0], status=1).stderr.startswith("Mes modèles/un été.hlo:6:")


UTF16 = "this text is in UTF-16, but must be in UTF-8"
REFUSED_FORMS = {
    "utf-16-le": (lambda text: ("\ufeff" + text).encode("utf-16-le"), UTF16),
    "utf-16-be": (lambda text: ("\ufeff" + text).encode("utf-16-be"), UTF16),
    "cr": (lambda text: (text + "# more").replace("\n", "\r").encode(), "the lines of this text"),
}


@pytest.mark.parametrize("form", REFUSED_FORMS)
@pytest.mark.parametrize(
    ("name", "command"),
    list(zip(FILES, [*RUNS, GRAPH_COMMAND, TEST_COMMAND, TEST_COMMAND])),
)
def test_a_form_that_is_refused_is_named(tenfold, name, command, form):
    encode, message = REFUSED_FORMS[form]
    save_all(str.encode)
    (FOLDER / name).write_bytes(encode(FILES[name]))
    done = subprocess.run(
        [os.environ["TENFOLD_CLI"], *shlex.split(command)], capture_output=True, text=True
    )
    assert done.returncode == 1
    assert f"{name}: error: {message}" in done.stdout + done.stderr


def test_an_object_file_gets_a_name_that_c_accepts(tenfold):
    save_all(str.encode)
    tenfold("compile 'Mes modèles/un été.hlo' --out 'la sortie'")
    (header,) = Path("la sortie").glob("*.h")
    subprocess.run(["cc", "-fsyntax-only", "-x", "c", header], check=True)
    assert header.with_suffix(".o").is_file()


def stablehlo_with(constant):
    return STABLEHLO.replace("dense<[1.5, 2.0]>", constant)


@pytest.mark.parametrize(
    ("program", "advice"),
    [
        ("x = f32[99] constant({...})", "--xla_dump_large_constants"),
        ("x = f32[9,9]{1,0} constant({...})", "--xla_dump_large_constants"),
        ("x = f32[9,9] constant({ {...} })", "--xla_dump_large_constants"),
        ("x = f32[] constant({...})", "--xla_dump_large_constants"),
        ("x = (f32[99], s32[]) constant({...})", "--xla_dump_large_constants"),
        (stablehlo_with("dense_resource<__elided__>"), "--mlir-elide-elementsattrs-if-larger"),
        (stablehlo_with("dense_resource<weights>"), "--mlir-elide-resource-strings-if-larger"),
    ],
)
def test_an_elided_constant_says_how_to_dump_it(tenfold, program, advice):
    assert advice in tenfold("run p.hlo", program, status=1).stderr
