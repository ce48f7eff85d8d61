"""JAX's persistent compilation cache, filled by one process and read by the next."""

import jax
from jax._src import compilation_cache

SCRIPT = """
    import jax, jax.numpy as jnp, numpy as np

    events = []
    jax.monitoring.register_event_listener(lambda event, **_: events.append(event))

    def report(function, x, **options):
        events.clear()
        result = np.asarray(jax.jit(function, **options)(x)).round(3).tolist()
        print(result, "hit" if "/jax/compilation_cache/cache_hits" in events else "miss")

    matrix = np.float32([[2, 1], [0, 5]])
    report(lambda x: x @ x + 1, jax.device_put(matrix), donate_argnums=0)
    report(lambda x: jnp.sort(jnp.linalg.eigvals(x).real), matrix)
    report(lambda x: jax.pure_callback(lambda v: np.asarray(v) * FACTOR, x, x), np.float32(2))
"""


def test_programs_are_reused_unless_they_call_python(tmp_path, run_python):
    def run(factor):
        done = run_python(
            SCRIPT.replace("FACTOR", str(factor)),
            JAX_COMPILATION_CACHE_DIR=tmp_path / "cache",
            JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0,
        )
        assert done.stderr == ""
        return done.stdout.splitlines()

    assert run(3) == ["[[5.0, 8.0], [1.0, 26.0]] miss", "[2.0, 5.0] miss", "6.0 miss"]
    assert run(4) == ["[[5.0, 8.0], [1.0, 26.0]] hit", "[2.0, 5.0] hit", "8.0 miss"]


def test_damaged_and_stale_entries_are_compiled_again(tmp_path, run_python):
    def run():
        return run_python(
            SCRIPT[: SCRIPT.index("report(lambda x: jax.pure_callback")],
            JAX_COMPILATION_CACHE_DIR=tmp_path / "cache",
            JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0,
        )

    first = run()
    build = jax.devices()[0].client.platform_version.split("(")[-1].rstrip(")").encode()
    entries = sorted((tmp_path / "cache").glob("jit__lambda*-cache"))
    for path, part in zip(entries, [build, b"\x7fELF"], strict=True):
        content = compilation_cache.decompress_executable(path.read_bytes())
        path.write_bytes(compilation_cache.compress_executable(content.replace(part, part[::-1])))
    second = run()
    assert second.stdout == first.stdout
    assert "hit" not in second.stdout
    assert "the saved code is for another build or CPU" in second.stderr
    assert "the saved code is damaged" in second.stderr
