"""`tenfold compile`: the object, its header and its class, as C and C++ programs use them."""

import ctypes
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

WARNINGS = "-Wall -Wextra -Werror -pedantic -Wconversion -Wshadow"
AXPY = """
x = f32[3] parameter(0)
y = f32[3] parameter(1)
k = f32[3] constant({1, 2, 3})
p = multiply(x, k)
r = add(p, y)
"""
SIDE = 200
WEIGHTS = (np.arange(SIDE * SIDE).reshape(SIDE, SIDE) % 7 - 3).astype(np.float32)
LAYER = f"""
x = f32[{SIDE},{SIDE}] parameter(0)
w = f32[{SIDE},{SIDE}] constant({str(WEIGHTS.tolist()).replace("[", "{").replace("]", "}")})
y = f32[{SIDE},{SIDE}] dot(x, w), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
ROOT t = (f32[{SIDE},{SIDE}], f32[{SIDE},{SIDE}]) tuple(y, x)
"""
X = (np.arange(SIDE * SIDE).reshape(SIDE, SIDE) % 5).astype(np.float32)


def shell(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_c(headers, body, objects, compiler="cc -x c -std=c11", runner=""):
    includes = "".join(f'#include "{name}"\n' for name in ("stdio.h", "stdalign.h", *headers))
    Path("main.c").write_text(f"{includes}int main(void) {{\n{body}\nreturn 0;\n}}\n")
    return shell(f"{compiler} {WARNINGS} main.c -x none {objects} -o main && {runner} ./main")


def run_cpp(headers, body, objects):
    return run_c(headers, body, objects, "c++ -x c++ -std=c++11")


@pytest.fixture
def link(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[2] / "bench")
    import standalone_runs

    return lambda *args, **kwargs: standalone_runs.link(Path.cwd(), *args, **kwargs)


def test_two_models_link_into_one_c_program(tenfold):
    tenfold("compile p.hlo --name axpy --out new/folder", AXPY)
    tenfold("compile p.hlo --name other", AXPY.replace("1, 2, 3", "7, 8, 9"))
    body = """
        static alignas(64) char workspace[AXPY_WORKSPACE_BYTES + OTHER_WORKSPACE_BYTES];
        float x[] = {1, 10, 100}, y[] = {4, 5, 6}, z[3], w[3];
        if (!axpy_supported() || axpy(x, y, z, workspace) || other(x, z, w, workspace)) return 1;
        printf("%g %g %g", w[0], w[1], w[2]);"""
    assert (
        run_c(["new/folder/axpy.h", "other.h"], body, "new/folder/axpy.o other.o") == "12 105 1206"
    )


@pytest.mark.parametrize("target", ["x86_64", "aarch64"])
def test_the_object_needs_nothing_and_cannot_change(tenfold, target):
    tenfold(f"compile p.hlo --name model --threads 4 --target {target}", LAYER)
    kinds = {
        line.split()[-1]: line.split()[-2] for line in shell("llvm-nm-19 model.o").splitlines()
    }
    assert {name for name in kinds if kinds[name] == "U"} <= {"memcpy", "memmove", "memset"}
    exported = {name for name in kinds if kinds[name].isupper() and kinds[name] != "U"}
    assert exported == {"model", "model_parallel", "model_supported"}
    _, data, bss = shell("llvm-size-19 model.o").splitlines()[1].split()[:3]
    assert (data, bss) == ("0", "0")
    assert WEIGHTS.nbytes < Path("model.o").stat().st_size < 1.3 * WEIGHTS.nbytes


def test_the_same_input_gives_the_same_bytes(tenfold):
    for folder in "ab":
        tenfold(f"compile p.hlo --out {folder} --shared --threads 3 --cpp-class P", LAYER)
    assert sorted(path.name for path in Path("a").iterdir()) == [
        "libp.so",
        "p.h",
        "p.o",
        "tenfold_pool.h",
    ]
    shell("diff -r a b")


@pytest.mark.parametrize(
    ("target", "options", "file"),
    [
        ("", "--cpu x86-64", "model.o"),
        ("", "--cpu x86-64-v2 --threads 3", "model.o"),
        ("", "--threads 8 --shared", "libmodel.so"),
        ("aarch64", "--cpu neoverse-v1 --threads 2", "model.o"),
        ("aarch64", "--shared", "libmodel.so"),
        ("wasm32", "", "model.o"),
    ],
)
def test_each_kind_of_output_runs(tenfold, link, target, options, file):
    triple = f"--target {target}" if target else ""
    tenfold(f"compile p.hlo --name model {triple} {options}", LAYER)
    (product, copy), _ = link(1, [X, X], target, file).run([X])
    np.testing.assert_array_equal(product, X @ WEIGHTS)
    np.testing.assert_array_equal(copy, X)


@pytest.mark.parametrize("target", ["", "aarch64", "wasm32"])
def test_the_pieces_of_a_long_program_and_rare_paths_run(tenfold, link, target):
    lines = ["x0 = u32[4] parameter(0)", "huge = f32[4] parameter(1)"]
    start = expected = np.uint32([3, 5, 7, 11])
    for i in range(7000):
        lines += [f"y{i} = multiply(x{i}, x0)", f"x{i + 1} = add(y{i}, x0)"]
        expected = expected * start + start
    lines += ["s = sine(huge)", "all = (u32[4], f32[4]) tuple(x7000, s)"]
    triple = f"--target {target}" if target else ""
    tenfold(f"compile p.hlo --name model {triple}", "\n".join(lines))
    huge = np.float32([1e10, -3e20, 1e30, 1])
    (result, sines), _ = link(2, [start, huge], target, "model.o").run([start, huge])
    np.testing.assert_array_equal(result, expected)
    np.testing.assert_array_max_ulp(sines, np.sin(huge.astype(np.float64)).astype(np.float32), 1)


def test_webassemblys_stack_does_not_grow_with_the_program(tenfold):
    shape = "f32[128,128]"
    axes = "lhs_contracting_dims={1}, rhs_contracting_dims={0}"
    lines = [f"x0 = {shape} parameter(0)", f"w = {shape} parameter(1)"]
    for i in range(100):
        lines += [f"y{i} = {shape} dot(x{i}, w), {axes}", f"x{i + 1} = subtract(y{i}, x{i})"]
    tenfold("compile p.hlo --name model --target wasm32", "\n".join(lines))
    code = shell("llvm-objdump-19 -d --no-show-raw-insn model.o")
    frames = re.findall(r"global.get.*\n.*i32.const\s+(\d+)\n.*i32.sub", code)
    assert max(map(int, frames)) <= 256


def test_webassembly_limits_the_number_of_arrays(tenfold):
    program = "".join(f"p{i} = f32[] parameter({i})\n" for i in range(999))
    message = tenfold("compile p.hlo --target wasm32", program, status=1).stderr
    assert "1000 arrays, but WebAssembly allows at most 999" in message


def test_a_files_name_does_not_replace_a_function_of_the_c_library(tenfold):
    Path("tanh.hlo").write_text(AXPY)
    tenfold("compile tanh.hlo")
    body = 'volatile double x = 20; printf("%g", tanh(x));'
    assert run_c(["math.h", "model_tanh.h"], body, "model_tanh.o -lm") == "1"


def test_names_that_differ_only_by_case_do_not_share_a_workspace_size(tenfold):
    tenfold("compile p.hlo --name net", AXPY)
    tenfold("compile p.hlo --name Net", AXPY)
    with pytest.raises(AssertionError, match="only by case"):
        run_c(["net.h", "Net.h"], "", "")


def test_a_shared_library_loads_into_python(tenfold):
    tenfold("compile p.hlo --name axpy --shared", AXPY)
    x, y, z = np.float32([[1, 10, 100], [4, 5, 6], [0, 0, 0]])
    assert ctypes.CDLL("./libaxpy.so").axpy(x.ctypes, y.ctypes, z.ctypes, None) == 0
    assert z.tolist() == [5, 25, 306]


def test_weights_may_stay_arguments(tenfold, link):
    tenfold("compile p.hlo --name model --weights-as-arguments", LAYER)
    assert Path("model.o").stat().st_size < WEIGHTS.nbytes / 4
    assert "#define MODEL_IN_WEIGHT0_OFFSET 0\n" in Path("model.h").read_text()
    assert Path("model.weights").read_bytes() == WEIGHTS.tobytes()
    (product, _), _ = link(2, [X, X]).run([X, -WEIGHTS])
    np.testing.assert_array_equal(product, X @ -WEIGHTS)


@pytest.mark.parametrize(
    ("built_for", "answers"),
    [("x86-64", "111"), ("x86-64-v2", "011"), ("x86-64-v3", "001"), ("x86-64-v4", "000")],
)
def test_it_knows_which_cpus_can_run_it(tenfold, built_for, answers):
    tenfold(f"compile p.hlo --name axpy --cpu {built_for}", AXPY)
    run_c(["axpy.h"], 'printf("%d", axpy_supported());', "axpy.o")
    cpus = ("core2duo", "Nehalem", "Haswell")
    assert "".join(shell(f"qemu-x86_64 -cpu {cpu} ./main") for cpu in cpus) == answers


def test_the_class_refuses_a_cpu_that_cannot_run_it(tenfold):
    tenfold("compile p.hlo --name axpy --cpu x86-64-v3 --cpp-class Axpy", AXPY)
    run_cpp(["axpy.h"], "Axpy f; if (!f.Run()) puts(f.error_msg().c_str());", "axpy.o")
    assert "lacks features" in shell("qemu-x86_64 -cpu Nehalem ./main")


@pytest.mark.parametrize(("option", "bits"), [("", "400000"), ("--flush-subnormals", "0")])
def test_the_callers_floating_point_mode_neither_matters_nor_changes(tenfold, option, bits):
    tenfold(
        f"compile p.hlo --name half {option}",
        "x = f32[] parameter(0)\nk = f32[] constant(0.5)\ny = multiply(x, k)",
    )
    body = """
        const unsigned mode = 0x9F80 ^ %s;
        union { unsigned bits; float value; } x = {0x800000}, y;
        _mm_setcsr(mode);
        half(&x.value, &y.value, NULL);
        printf("%%x %%d", y.bits, (_mm_getcsr() & ~0x3Fu) == mode);""" % (
        "0x8000" if option else "0"
    )
    assert run_c(["half.h", "xmmintrin.h"], body, "half.o") == f"{bits} 1"


def test_a_failed_check_is_a_status_with_a_message(tenfold):
    message = r"*/ #error \"x\" ??/ \\"
    tenfold(
        "compile p.hlo --name guard",
        f'ok = pred[] parameter(0)\nt = token[] check(ok), message="{message}"',
    )
    body = """
        const bool yes = true, no = false;
        printf("%d %s", guard(&yes, NULL), guard_error(guard(&no, NULL)));"""
    assert re.fullmatch(
        r'0 p.hlo:2:\d+: \*/ #error "x" \?\?/ \\', run_c(["guard.h"], body, "guard.o")
    )


def test_every_kind_of_element_has_a_type_in_c_and_cpp(tenfold):
    program = """
        z = c64[] parameter(0)
        h = bf16[1] parameter(1)
        nothing = s4[0] parameter(2)
        token = token[] parameter(3)
        w = c128[] convert(z)
        n = s8[1] convert(h)
        ROOT t = (c128[], token[], s8[1]) tuple(w, token, n)"""
    tenfold("compile p.hlo --name types --cpp-class a::b::Types", program)
    body = """
        tenfold_c64 z = 3; tenfold_c128 w; uint16_t h = 0xC000; int8_t n;
        types(&z, &h, NULL, &w, &n, NULL);
        printf("%g %d", (double)w, n);"""
    assert run_c(["types.h"], body, "types.o") == "3 -2"
    body = """
        a::b::Types f;
        f.arg0() = {1, 2};
        f.arg1() = 0x4040;
        if (f.Run()) printf("%g %d", f.result0().imag(), f.result1(0));"""
    assert run_cpp(["types.h"], body, "types.o") == "2 3"


def test_threads_may_share_the_function_and_a_pool(tenfold):
    tenfold("compile p.hlo --name layer --threads 4 --cpp-class Layer", LAYER)
    body = """
        struct Device {  // what is used of Eigen::ThreadPoolDevice
          const Device* getPool() const { return this; }
          void Schedule(std::function<void()> work) const { std::thread(work).detach(); }
        } device;
        tenfold_pool pool;
        tenfold_pool_start(&pool, 3);
        Layer layers[4];
        layers[1].set_thread_pool(&device);
        layers[2].set_parallel_for(tenfold_pool_run, &pool);
        layers[3].set_parallel_for(tenfold_pool_run, &pool);
        std::vector<std::thread> callers;
        for (Layer& layer : layers) callers.emplace_back([&layer] {
          for (int i = 0; i < layer.arg0_count(); ++i) layer.arg0_data()[i] = float(i % 5);
          for (int i = 0; i < 50; ++i) layer.Run();
        });
        for (std::thread& caller : callers) caller.join();
        tenfold_pool_stop(&pool);
        for (Layer& layer : layers) {
          for (int i = 0; i < layer.result0_count(); ++i) printf("%g ", layer.result0_data()[i]);
        }"""
    output = run_cpp(["layer.h", "tenfold_pool.h", "functional", "thread"], body, "layer.o")
    np.testing.assert_array_equal(np.float32(output.split()), np.tile((X @ WEIGHTS).ravel(), 4))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--name 2x", "'2x', but must be an identifier"),
        ("--name class", "'class', but must be an identifier"),
        ("--name expf", "'expf', but must be an identifier"),
        ("--cpp-class tenfold", "put it in a namespace"),
        ("--cpp-class p_error", "must not start with the function's"),
        ("--cpp-class a::Run", "must differ from its members'"),
        ("--cpp-class Description", "must differ from its members'"),
        ("--cpp-class arg0", "must differ from its members'"),
        ("--cpp-class a::", "must be like Name or space::Name"),
        ("--cpp-class p", "must not start with the function's"),
        ("--target riscv64", "must be x86-64, AArch64 or wasm32"),
        ("--target arm64-apple-darwin", "must use 64-bit ELF or WebAssembly"),
        ("--target wasm32 --shared", "wasm-ld"),
        ("--target wasm32 --threads 2", "must be 1 for WebAssembly"),
        ("--features +warp", "the feature '+warp'"),
        ("--features=-sse2", "must leave all that any x86-64 has"),
        ("--out_function_object p.h", "named for two outputs"),
        ("--out_function_object p.hlo/p.o", "cannot write"),
    ],
)
def test_bad_options_are_named_and_leave_no_file(tenfold, options, message):
    assert message in tenfold(f"compile p.hlo {options}", AXPY, status=1).stderr
    assert [path.name for path in Path().iterdir()] == ["p.hlo"]


EVERY_FILE = "compile p.hlo --shared --threads 2 --weights-as-arguments"


@pytest.mark.parametrize("was_compiled", [False, True])
@pytest.mark.parametrize("name", ["p.h", "p.o", "libp.so", "p.weights", "tenfold_pool.h"])
def test_a_file_that_it_did_not_write_is_kept(tenfold, name, was_compiled):
    Path("p.hlo").write_text(LAYER)
    if was_compiled:
        tenfold(EVERY_FILE + " --cpp-class Old")
    Path(name).write_text("/* written by hand */\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert tenfold(EVERY_FILE, status=1).stderr.startswith(f"{name}: error: Tenfold did not write")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_its_own_files_are_replaced(tenfold):
    other_weights = f"k = s32[64] constant({{{', '.join('7' * 64)}}})\nx = s32[64] parameter(0)\n"
    tenfold(EVERY_FILE, other_weights + "y = add(x, k)")
    tenfold(EVERY_FILE + " --target aarch64", LAYER)
    Path("p.h").unlink()
    tenfold(EVERY_FILE)
    tenfold(
        "compile p.hlo --target wasm32 --name other --out_function_object p.o",
        "x = f32[] constant(1)",
    )
    tenfold(EVERY_FILE, LAYER)
    tenfold(EVERY_FILE + " --out fresh")
    for path in Path("fresh").iterdir():
        assert Path(path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize(("header", "code"), [("", ""), ("// Generated by tfcompile", "code")])
def test_empty_files_and_tfcompiles_are_replaced(tenfold, header, code):
    Path("p.h").write_text(header)
    Path("p.o").write_text(code)
    tenfold("compile p.hlo", AXPY)
    assert "int p(" in Path("p.h").read_text() and Path("p.o").read_bytes().startswith(b"\x7fELF")


def test_a_call_of_the_host_is_an_error_at_its_line(tenfold):
    program = 'x = f32[] parameter(0)\ny = f32[] custom-call(x), custom_call_target="ask"'
    assert re.match(
        r"p.hlo:2:.*'ask'.*stand alone", tenfold("compile p.hlo", program, status=1).stderr
    )


def test_a_program_is_needed(tenfold):
    assert "PROGRAM or --graph is required" in tenfold("compile", status=2).stderr
