"""Every use of a name that JAX keeps private. Importing this fails on an unknown JAX."""

import contextlib
import dataclasses
import importlib
import operator
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jax
from jax.extend.core import Primitive

from tenfold._jax import PLATFORM, PRIORITY

OLDEST_JAX = (0, 10, 2)
NEWEST_JAX_SERIES = (0, 12)

# A lowering rule: (context, *operands, **parameters) -> results.
Rule = Callable[..., Any]


def _unknown_jax(reason: str) -> ImportError:
    oldest, newest = (".".join(map(str, version)) for version in (OLDEST_JAX, NEWEST_JAX_SERIES))
    return ImportError(
        f"Tenfold works with JAX {oldest} to {newest}.x, but this is JAX {jax.__version__}{reason}"
    )


def _check_version() -> None:
    if jax.__version_info__ < OLDEST_JAX:
        raise _unknown_jax("")
    if jax.__version_info__[:2] > NEWEST_JAX_SERIES and not os.environ.get("TENFOLD_ANY_JAX"):
        raise _unknown_jax(". Set TENFOLD_ANY_JAX=1 to try it anyway")


def _module(name: str, *needed: str) -> Any:
    """Imports a module and checks for the names that are used from it."""
    try:
        module = importlib.import_module(name)
        operator.attrgetter(*needed)(module)
    except (ImportError, AttributeError) as error:
        raise _unknown_jax(f", in which {name} has changed: {error}") from error
    return module


_check_version()
_array = _module("jax._src.array", "ArrayImpl.__dlpack__", "ArrayImpl.__dlpack_device__")
_bridge = _module(
    "jax._src.xla_bridge",
    "_backend_factories",
    "_backends",
    "_init_backend",
    "register_plugin",
)
_buffer_callback = _module("jax._src.buffer_callback", "buffer_callback_p", "ExecutionStage")
_cache = _module("jax._src.compilation_cache", "is_cache_used")
_callback = _module("jax._src.callback", "emit_python_callback")
_checkify = _module("jax._src.checkify", "check_p")
_client = _module(
    "jaxlib.xla_client",
    "_custom_callback",
    "_custom_type_id",
    "initialize_pjrt_plugin",
    "make_c_api_client",
    "pjrt_plugin_initialized",
    "register_custom_call_target",
    "register_custom_type",
    "xla_platform_names",
)
_compiler = _module("jax._src.compiler", "backend_compile_and_load")
_conditionals = _module("jax._src.lax.control_flow.conditionals", "cond_p", "platform_index_p")
_config = _module("jax._src.config", "cpu_collectives_implementation")
_config = _module(
    "jax._src.config", "abstract_mesh_context_manager.swap_local", "device_context.swap_local"
)
_core = _module("jax._src.core", "abstract_token", "is_constant_shape", "physical_aval")
_distributed = _module(
    "jax._src.distributed",
    "global_state.num_processes",
    "global_state.process_id",
    "global_state.shutdown",
)
_dlpack = _module("jax._src.dlpack", "DLDeviceType", "_check_device", "_place_array")
_export = _module("jax._src.export._export", "call_exported_p")
_linalg = _module("jax._src.lax.linalg", "geqrf_p", "initialize_lapack")
_mesh = _module("jax._src.mesh", "empty_abstract_mesh", "empty_concrete_mesh")
_mlir = _module(
    "jax._src.interpreters.mlir",
    "_lowerings",
    "_platform_specific_lowerings",
    "_platforms_with_donation",
    "ir_attribute",
    "lower_jaxpr_to_module",
    "make_ir_context",
    "multi_broadcast_in_dim",
    "refine_polymorphic_shapes",
    "register_lowering",
)
_parallel = _module("jax._src.lax.parallel", "pbroadcast_p", "precv_p", "psend_p")
_partitioning = _module("jax._src.custom_partitioning", "custom_partitioning_p")
_public_mlir = _module("jax.interpreters.mlir", "emit_python_callback")
_runtime = _module("jaxlib._jax", "mlir.serialize_portable_artifact")
_stages = _module("jax._src.stages", "Executable.as_text", "Executable.xla_extension_executable")

buffer_callback_p: Primitive = _buffer_callback.buffer_callback_p
call_exported_p: Primitive = _export.call_exported_p
check_p: Primitive = _checkify.check_p
cond_p: Primitive = _conditionals.cond_p
custom_partitioning_p: Primitive = _partitioning.custom_partitioning_p
geqrf_p: Primitive = _linalg.geqrf_p
platform_index_p: Primitive = _conditionals.platform_index_p

DLPACK_CPU = (_dlpack.DLDeviceType.kDLCPU, 0)
EXECUTE_STAGE = _buffer_callback.ExecutionStage.EXECUTE
GPU_COLLECTIVES = (_parallel.pbroadcast_p, _parallel.precv_p, _parallel.psend_p)
REUSES_CONTEXTS = hasattr(_mlir, "_thread_local_context")
TOKEN = _core.abstract_token

initialize_lapack: Callable[[], None] = _linalg.initialize_lapack
ir_attribute: Callable[[Any], Any] = _mlir.ir_attribute
is_constant_shape: Callable[[Sequence[Any]], bool] = _core.is_constant_shape
physical_aval: Callable[[Any], Any] = _core.physical_aval

# A wrapper is called with the function that it replaces, then with that function's arguments.
Wrapper = Callable[..., Any]


def _wrap(owner: Any, name: str, wrapper: Wrapper) -> None:
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(original, *args, **kwargs))


# The backend.


def register_plugin(library: Path) -> None:
    _bridge.register_plugin(
        PLATFORM, priority=PRIORITY, library_path=str(library), factory=_make_client
    )
    registration = _bridge._backend_factories[PLATFORM]
    registration.experimental = False
    registration.fail_quietly = True  # JAX overrides this when JAX_PLATFORMS names Tenfold.
    _mlir._platforms_with_donation.append(PLATFORM)
    _wrap(_cache, "is_cache_used", _is_cache_used)


def _make_client() -> Any:
    chosen = jax.config.values["jax_platforms"]
    job = _distributed.global_state
    # A job that merely has Tenfold installed must not find MPI started.
    if not chosen and job.num_processes > 1:
        raise RuntimeError(f"in a job of several processes, JAX_PLATFORMS must name {PLATFORM}")
    if not _client.pjrt_plugin_initialized(PLATFORM):
        _client.initialize_pjrt_plugin(PLATFORM)
    # Given JAX's coordinator, the client would watch it from a thread that holds up the exit.
    place = {"node_id": job.process_id, "num_nodes": job.num_processes}
    client = _client.make_c_api_client(PLATFORM, place)
    # JAX puts the arguments of callbacks on a CPU device, which JAX_PLATFORMS=tenfold leaves out.
    if chosen and "cpu" not in chosen.split(","):
        with _config.cpu_collectives_implementation(None):  # They would open ports of their own.
            _bridge._backends["cpu"] = _bridge._init_backend("cpu")
    return client


def _is_cache_used(original: Callable[[Any], bool], backend: Any) -> bool:
    return original(SimpleNamespace(platform="cpu") if backend.platform == PLATFORM else backend)


def is_one_of_several_on_tenfold() -> bool:
    return _distributed.global_state.num_processes > 1 and bool(jax.config.values["jax_platforms"])


def wrap_distributed_shutdown(wrapper: Wrapper) -> None:
    _wrap(_distributed.global_state, "shutdown", wrapper)


def wrap_executable_text(wrapper: Wrapper) -> None:
    _wrap(_stages.Executable, "as_text", wrapper)


def wrap_module_stages(lower: Wrapper, make_context: Wrapper, compile_module: Wrapper) -> None:
    _wrap(_mlir, "lower_jaxpr_to_module", lower)
    _wrap(_mlir, "make_ir_context", make_context)
    _wrap(_compiler, "backend_compile_and_load", compile_module)


# Lowering rules.


def default_rule(primitive: Primitive) -> Rule:
    """The rule for platforms that have none of their own."""
    rule: Rule = _mlir._lowerings[primitive].rule
    return rule


def cpu_rule(primitive: Primitive) -> Rule:
    rule: Rule = _mlir._platform_specific_lowerings["cpu"][primitive].rule
    return rule


def gpu_rule(primitive: Primitive) -> Rule:
    """CUDA's rule, which is told that it lowers for that platform."""
    rule = _mlir._platform_specific_lowerings["cuda"][primitive].rule
    return lambda context, *args, **kwargs: rule(_as_for("cuda", context), *args, **kwargs)


def register_rule(primitive: Primitive, rule: Rule) -> None:
    _mlir.register_lowering(primitive, rule, platform=PLATFORM)


class _RulesOrBorrowed(dict[Primitive, Any]):
    """Looks the CPU's rules up when asked, since libraries register theirs as they are imported."""

    def get(self, primitive: Any, default: Any = None) -> Any:
        if primitive not in _mlir._lowerings:
            default = _mlir._platform_specific_lowerings["cpu"].get(primitive, default)
        return super().get(primitive, default)

    def __contains__(self, primitive: object) -> bool:
        return self.get(primitive) is not None

    def __missing__(self, primitive: Primitive) -> Any:
        return _mlir._platform_specific_lowerings["cpu"][primitive]


def borrow_missing_rules() -> None:
    """Gives the CPU's rule to each primitive that has neither one for Tenfold nor a default."""
    rules = _mlir._platform_specific_lowerings
    rules[PLATFORM] = _RulesOrBorrowed(rules[PLATFORM])


def _as_for(platform: str, context: Any) -> Any:
    module = context.module_context.replace(platforms=(platform,), backend=None)
    return context.replace(module_context=module, platforms=None)


def as_for_cpu(context: Any) -> Any:
    """A rule's context that emits into the same module, but names the CPU as its platform."""
    return _as_for("cpu", context)


def with_older_ops(context: Any) -> Any:
    """A rule's context in which JAX avoids the newest StableHLO ops, as it does for exports."""
    module = context.module_context
    parameters = dataclasses.replace(
        module.lowering_parameters, for_export=True, export_ignore_forward_compatibility=False
    )
    return context.replace(module_context=module.replace(lowering_parameters=parameters))


def needs_hidden_values(context: Any) -> bool:
    """Whether a rule may use symbolic sizes or a platform index from the enclosing function."""
    return bool(context.dim_var_values)


def is_for_export(context: Any) -> bool:
    return bool(context.module_context.lowering_parameters.for_export)


def as_in_new_function(context: Any) -> Any:
    """A rule's context without the constants that the enclosing function has emitted."""
    return context.replace(const_lowering={})


def broadcast_operands(context: Any, operands: Sequence[Any]) -> tuple[Any, Sequence[Any]]:
    """An elementwise primitive's operands in the shape of its result, and a context to match."""
    (result,) = context.avals_out
    operands = _mlir.multi_broadcast_in_dim(
        context, operands, context.avals_in, result.shape, result.sharding
    )
    avals = [result.update(dtype=aval.dtype) for aval in context.avals_in]
    return context.replace(avals_in=avals), operands


def add_function(context: Any, function: Any) -> None:
    """Adds a function to the module being lowered, renaming it if its name is taken."""
    context.module_context.ip.insert(function)
    context.module_context.symbol_table.insert(function)


def portable_artifact(lowered: Any, version: str) -> bytes:
    """The module as a plugin would get it, with the sizes that an export left symbolic settled."""
    module = lowered.compiler_ir()
    sizes = lowered._lowering.compile_args.get("shape_poly_state")
    if sizes is not None and sizes.uses_dim_vars:
        module = _mlir.refine_polymorphic_shapes(module)
    return bytes(_runtime.mlir.serialize_portable_artifact(module, version, True))


# Callbacks.


def wrap_emit_python_callback(wrapper: Wrapper) -> None:
    _wrap(_callback, "emit_python_callback", wrapper)
    _public_mlir.emit_python_callback = _callback.emit_python_callback


def replace_last_callback(context: Any, replace: Callable[[Any], Any]) -> Any:
    """Replaces the callable that was last added to the module. Its executables keep the new one."""
    module = context.module_context
    replacement = module.host_callbacks[-1] = replace(module.host_callbacks[-1])
    module.add_keepalive(replacement)
    return replacement


@contextlib.contextmanager
def without_mesh() -> Iterator[None]:
    """Like jax.set_mesh(None), which refuses to work inside an eager shard_map."""
    abstract = _config.abstract_mesh_context_manager.swap_local(_mesh.empty_abstract_mesh)
    concrete = _config.device_context.swap_local(_mesh.empty_concrete_mesh)
    try:
        yield
    finally:
        _config.abstract_mesh_context_manager.set_local(abstract)
        _config.device_context.set_local(concrete)


# FFI registrations.


def watch_ffi_targets(platform: str, note: Callable[[str, Any, int], None]) -> None:
    """Calls `note(name, handler, api_version)` for the platform's targets, past and future."""
    watched = _xla_name(platform)
    for name, handler, api_version, *_ in _client._custom_callback.get(watched, ()):
        note(name, handler, api_version)

    def register(
        original: Callable[..., None],
        name: str,
        fn: Any,
        platform: str = "cpu",
        api_version: int = 0,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        original(name, fn, platform, api_version, *args, **kwargs)
        if _xla_name(platform) == watched:
            note(name, fn, api_version)

    _wrap(_client, "register_custom_call_target", register)


def watch_ffi_types(note: Callable[[Any], None]) -> None:
    """Calls `note(registration)` for the types of every platform, past and future."""
    for registrations in _client._custom_type_id.values():
        for _, registration in registrations:
            note(registration)

    def register(
        original: Callable[..., None], type_name: str, type_id: Any, platform: str = "cpu"
    ) -> None:
        original(type_name, type_id, platform)
        note(type_id)

    _wrap(_client, "register_custom_type", register)


def _xla_name(platform: str) -> str:
    return str(_client.xla_platform_names.get(platform, platform))


# DLPack.


def wrap_dlpack_export(capsule: Wrapper, device: Wrapper) -> None:
    _wrap(_array.ArrayImpl, "__dlpack__", capsule)
    _wrap(_array.ArrayImpl, "__dlpack_device__", device)


def wrap_dlpack_import(check_device: Wrapper, place_array: Wrapper) -> None:
    _wrap(_dlpack, "_check_device", check_device)
    _wrap(_dlpack, "_place_array", place_array)
