"""Writes the first inputs of the fuzzers, but for TensorFlow's, into a folder for each."""

import io
import itertools
import os
import re
import struct
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import jax
import jax.extend.mlir
import numpy as np
from jax.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from corpus import ROOT, TESTS, write_seeds

STABLEHLO_TESTS = Path(os.environ.get("TENFOLD_STABLEHLO_TESTS", ROOT.parent / "shared/stablehlo"))
HOST_CALLS = [
    'f32[2] custom-call(x), custom_call_target="f", backend_config="{}"',
    "f32[4] all-gather(x), dimensions={0}, replica_groups={{0,1}}",
    "f32[2] collective-permute(x), source_target_pairs={{0,1}}",
    "u32[] replica-id()",
]


def raw_strings(path: Path) -> list[str]:
    return [text for _, text in re.findall(r'R"(\w*)\((.*?)\)\1"', path.read_text(), re.S)]


def op_case(case: str, regions: list[str]) -> str:
    """A case of tests/ops as plain HLO, with the last values of its variables."""
    for names, values in re.findall(r"^for (.*?): (.*)", case, re.M):
        last = values.split("|")[-1].split()[-len(names.split()) :]
        for name, value in zip(names.split(), last):
            case = case.replace(f"${name}", value)
    case = re.sub(r"^(for|ulps|error) .*\n|\s*=> .*(\n  .*)*", "", case, flags=re.M)
    case = case.replace(" input(", " constant(")
    numbers = itertools.count()
    seeded = r"(uniform|integers|bits|dominant_diagonal)\(.*?\)"
    case = re.sub(f" {seeded}", lambda _: f" parameter({next(numbers)})", case)
    return "".join(region for region in regions if f"={region.split()[0]}" in case) + case


def hlo_texts() -> Iterator[str]:
    computation = re.compile(r"^\S+ \{\n.*?^\}\n", re.M | re.S)
    shared = computation.findall((TESTS / "ops/regions.hlo").read_text())
    for path in TESTS.glob("ops/*.hlo"):
        head, *cases = re.split(r"^case .*\n", path.read_text(), flags=re.M)
        yield from (op_case(case, shared + computation.findall(head)) for case in cases)
    for path in TESTS.glob("passes/*/*.hlo"):
        for case in path.read_text().split("// test:"):
            yield re.sub(r"^//.*\n", "", "//" + case, flags=re.M)
    yield from raw_strings(TESTS / "formats/hlo_test.cc")
    yield (TESTS / "formats/all_ops.hlo").read_text()
    yield from (program.as_text("hlo", debug_info=True) for program in jax_programs())


def jax_programs() -> list[jax.stages.Lowered]:
    os.environ.setdefault("TENFOLD_CLI", "")
    sys.path.insert(0, str(TESTS / "cli"))
    tests = __import__("test_stablehlo")
    functions = [tests.control, tests.indexing, tests.products, tests.composites, tests.sharded]
    return [tests.lowered(function) for function in functions]


def as_programs(path: Path) -> Iterator[str]:
    """Each test of a self-checking file, as a function `main` that returns nothing."""
    for part in path.read_text().split("// -----"):
        part = re.sub(r"^\s*//.*\n", "", part, flags=re.M)
        part = re.sub(r"^\s*check\.[^:]*:.*\n", "", part, flags=re.M)
        yield part if "@main" in part else re.sub(r"func @\w+", "func @main", part, count=1)


def stablehlo_texts() -> Iterator[str]:
    for name in ["mlir_text_test.cc", "stablehlo_import_test.cc"]:
        yield from raw_strings(TESTS / "formats" / name)
    yield from as_programs(TESTS / "cli/pretty_forms.mlir")
    for path in STABLEHLO_TESTS.glob("interpret/*.mlir"):
        yield from itertools.islice(as_programs(path), 4)
    for path in STABLEHLO_TESTS.glob("testdata/*.mlir"):
        yield from as_programs(path)
    for program in jax_programs():
        yield program.as_text(debug_info=True)
        module: ir.Module = program.compiler_ir()
        yield module.operation.get_asm(print_generic_op_form=True)


def exports() -> Iterator[bytes]:
    function = jax.jit(lambda unused, x: -x)
    for platforms in (["cpu"], ["cuda", "cpu"]):
        yield bytes(jax.export.export(function, platforms=platforms)(1, np.ones(3)).serialize())


def artifacts(texts: Iterable[str]) -> Iterator[bytes]:
    """Leaves out the texts that MLIR refuses, or cannot write in the version whose turn it is."""
    newest = stablehlo.get_current_version()
    versions = itertools.cycle([newest, "1.0.0", newest, stablehlo.get_minimum_version()])
    with mlir.make_ir_context() as context:
        context.attach_diagnostic_handler(lambda _: True)
        for text, version in zip(texts, versions):
            try:
                module = ir.Module.parse(text)
                yield jax.extend.mlir.serialize_portable_artifact(module, version, True)
            except (ir.MLIRError, jax.errors.JaxRuntimeError):
                continue


def numpy_files() -> Iterator[bytes]:
    for dtype in ["?", "i1", "u2", ">i4", "f2", "f4", ">f8", "c8", ">c16", "V1", "V2"]:
        array = np.zeros((2, 3), dtype)
        files = [io.BytesIO() for _ in range(3)]
        np.save(files[0], array.T)
        np.savez(files[1], array, x=array[0, 0])
        np.savez_compressed(files[2], array)
        yield from (file.getvalue() for file in files)


def saved_images() -> Iterator[bytes]:
    """As src/driver/saved_image.cc writes them, with and without the seal."""

    def number(value: int) -> bytes:
        return struct.pack("<q", value)

    def string(content: bytes) -> bytes:
        return number(len(content)) + content

    for call in HOST_CALLS:
        head = string(b"description") + number(2) + number(64)
        calls = number(1) + string(f"x = f32[2] parameter(0) y = {call}".encode())
        place = string(b"model.py") + number(3) + number(5)
        code = string(b"entry") + number(1) + string(b"\x7fELF") + number(1) + string(b"data")
        image = head + calls + place + code
        yield image
        seal = b"tenfold code" + number(2) + string(b"build") + number(zlib.crc32(image))
        yield seal + string(image)


def main() -> None:
    folder = Path(sys.argv[1])
    write_seeds(folder / "numpy", numpy_files())
    write_seeds(folder / "hlo", (text.encode() for text in hlo_texts()))
    write_seeds(folder / "saved_code", saved_images())
    texts = list(stablehlo_texts())
    write_seeds(folder / "stablehlo_text", (text.encode() for text in texts))
    write_seeds(folder / "stablehlo_bytecode", [*artifacts(texts), *exports()])


if __name__ == "__main__":
    main()
