"""Every name that JAX keeps private. Each is looked up when first used, so it can be gone alone."""

import contextlib
import functools
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jax.extend.core import Primitive

from tenfold._jax import PLATFORM

# A lowering rule: (context, *operands, **parameters) -> results.
Rule = Callable[..., Any]


class Name:
    """Something at `module:attribute`. One that has moved has a path for each place."""

    def __init__(self, *paths: str) -> None:
        self.paths = paths

    @functools.cached_property
    def _path(self) -> str:
        for path in self.paths:
            with contextlib.suppress(AttributeError, ImportError):
                pkgutil.resolve_name(path)
                return path
        raise ImportError(f"{self.paths[0].replace(':', '.')} is gone")

    @functools.cached_property
    def value(self) -> Any:
        """What it was when first used."""
        return self.current()

    def current(self) -> Any:
        return pkgutil.resolve_name(self._path)

    @property
    def exists(self) -> bool:
        try:
            return bool(self._path)
        except ImportError:
            return False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.value(*args, **kwargs)

    def replace(self, value: Any) -> None:
        module, attributes = self._path.split(":")
        owner, _, attribute = attributes.rpartition(".")
        setattr(pkgutil.resolve_name(f"{module}:{owner}"), attribute, value)


_MLIR = "jax._src.interpreters.mlir"

# The backend.
load_plugin = Name("jaxlib.xla_client:load_pjrt_plugin_dynamically")
start_plugin = Name("jaxlib.xla_client:initialize_pjrt_plugin")
new_client = Name("jaxlib.xla_client:make_c_api_client")
register_plugin = Name("jax._src.xla_bridge:register_plugin")
job = Name("jax._src.distributed:global_state")
leave_job = Name("jax._src.distributed:global_state.shutdown")
_backends = Name("jax._src.xla_bridge:_backends")
_start_backend = Name("jax._src.xla_bridge:_init_backend")
_cpu_collectives = Name("jax._src.config:cpu_collectives_implementation")

# Where platforms are listed.
is_cache_used = Name("jax._src.compilation_cache:is_cache_used")
parse_default_device = Name("jax._src.config:default_device._parser")
platform_of_new_array = Name("jax._src.numpy.array_constructors:_get_platform")
platforms_with_donation = Name(f"{_MLIR}:_platforms_with_donation")

# A module's way from a jaxpr to an executable.
lower_to_module = Name(f"{_MLIR}:lower_jaxpr_to_module")
make_context = Name(f"{_MLIR}:make_ir_context")
own_shared_context = Name(f"{_MLIR}:_thread_local_context")
compile_module = Name("jax._src.compiler:backend_compile_and_load")
executable_text = Name("jax._src.stages:Executable.as_text")
_refine_shapes = Name(f"{_MLIR}:refine_polymorphic_shapes")
_serialize = Name("jaxlib._jax:mlir.serialize_portable_artifact")

# Lowering.
ir_attribute = Name(f"{_MLIR}:ir_attribute")
_broadcast = Name(f"{_MLIR}:multi_broadcast_in_dim")
_default_rules = Name(f"{_MLIR}:_lowerings")
_platform_rules = Name(f"{_MLIR}:_platform_specific_lowerings")
buffer_callback_p = Name("jax._src.buffer_callback:buffer_callback_p")
call_exported_p = Name("jax._src.export._export:call_exported_p")
check_p = Name("jax._src.checkify:check_p")
custom_partitioning_p = Name("jax._src.custom_partitioning:custom_partitioning_p")
geqrf_p = Name("jax._src.lax.linalg:geqrf_p")
pbroadcast_p = Name("jax._src.lax.parallel:pbroadcast_p")
platform_index_p = Name("jax._src.lax.control_flow.conditionals:platform_index_p")
precv_p = Name("jax._src.lax.parallel:precv_p")
psend_p = Name("jax._src.lax.parallel:psend_p")

# Callbacks.
emit_python_callback = Name("jax._src.callback:emit_python_callback")
execute_stage = Name("jax._src.buffer_callback:ExecutionStage.EXECUTE")
physical_aval = Name("jax._src.core:physical_aval")
token = Name("jax._src.core:abstract_token")
_abstract_mesh = Name(
    "jax._src.mesh:abstract_mesh_context_manager", "jax._src.config:abstract_mesh_context_manager"
)
_concrete_mesh = Name("jax._src.mesh:device_context", "jax._src.config:device_context")
_empty_abstract_mesh = Name("jax._src.mesh:empty_abstract_mesh")
_empty_concrete_mesh = Name("jax._src.mesh:empty_concrete_mesh")

# FFI registrations.
initialize_lapack = Name("jax._src.lax.linalg:initialize_lapack")
register_target = Name("jaxlib.xla_client:register_custom_call_target")
register_type = Name("jaxlib.xla_client:register_custom_type")
waiting_targets = Name("jaxlib.xla_client:_custom_callback")
waiting_types = Name("jaxlib.xla_client:_custom_type_id")

# DLPack.
check_dlpack_device = Name("jax._src.dlpack:_check_device")
dlpack_cpu = Name("jax._src.dlpack:DLDeviceType.kDLCPU")
dlpack_device = Name("jax._src.array:ArrayImpl.__dlpack_device__")
place_dlpack_array = Name("jax._src.dlpack:_place_array")
to_dlpack = Name("jax._src.array:ArrayImpl.__dlpack__")


def start_cpu_backend() -> None:
    with _cpu_collectives(None):  # They would open ports of their own.
        _backends.current()["cpu"] = _start_backend("cpu")


# Lowering rules.


def default_rule(primitive: Primitive) -> Rule:
    """The rule for platforms that have none of their own."""
    rule: Rule = _default_rules.value[primitive].rule
    return rule


def cpu_rule(primitive: Primitive) -> Rule:
    rule: Rule = _platform_rules.value["cpu"][primitive].rule
    return rule


def gpu_rule(primitive: Primitive) -> Rule:
    """CUDA's rule, which is told that it lowers for that platform."""
    rule = _platform_rules.value["cuda"][primitive].rule
    return lambda context, *args, **kwargs: rule(_as_for("cuda", context), *args, **kwargs)


class _RulesOrBorrowed(dict[Primitive, Any]):
    """Looks the CPU's rules up when asked, since libraries register theirs as they are imported."""

    def __init__(self, own: Any, defaults: Any, of_cpu: Any) -> None:
        super().__init__(own)
        self._defaults, self._of_cpu = defaults, of_cpu

    def get(self, primitive: Any, default: Any = None) -> Any:
        if primitive not in self._defaults:
            default = self._of_cpu.get(primitive, default)
        return super().get(primitive, default)

    def __contains__(self, primitive: object) -> bool:
        return self.get(primitive) is not None

    def __missing__(self, primitive: Primitive) -> Any:
        return self._of_cpu[primitive]


def borrow_missing_rules() -> None:
    """Gives the CPU's rule to each primitive that has neither one for Tenfold nor a default."""
    rules = _platform_rules.value
    rules[PLATFORM] = _RulesOrBorrowed(rules[PLATFORM], _default_rules.value, rules["cpu"])


# What a rule is given as its context.


def _as_for(platform: str, context: Any) -> Any:
    module = context.module_context.replace(platforms=(platform,), backend=None)
    return context.replace(module_context=module, platforms=None)


def as_for_cpu(context: Any) -> Any:
    """A rule's context that emits into the same module, but names the CPU as its platform."""
    return _as_for("cpu", context)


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
    operands = _broadcast(context, operands, context.avals_in, result.shape, result.sharding)
    avals = [result.update(dtype=aval.dtype) for aval in context.avals_in]
    return context.replace(avals_in=avals), operands


def add_function(context: Any, function: Any) -> None:
    """Adds a function to the module being lowered, renaming it if its name is taken."""
    context.module_context.ip.insert(function)
    context.module_context.symbol_table.insert(function)


def replace_last_callback(context: Any, replace: Callable[[Any], Any]) -> Any:
    """Replaces the callable that was last added to the module. Its executables keep the new one."""
    module = context.module_context
    replacement = module.host_callbacks[-1] = replace(module.host_callbacks[-1])
    module.add_keepalive(replacement)
    return replacement


def portable_artifact(lowered: Any, version: str) -> bytes:
    """The module as a plugin would get it, with the sizes that an export left symbolic settled."""
    module = lowered.compiler_ir()
    sizes = lowered._lowering.compile_args.get("shape_poly_state")
    if sizes is not None and sizes.uses_dim_vars:
        module = _refine_shapes(module)
    return bytes(_serialize(module, version, True))


@contextlib.contextmanager
def without_mesh() -> Iterator[None]:
    """Like jax.set_mesh(None), which refuses to work inside an eager shard_map."""
    with contextlib.ExitStack() as stack:
        for state, empty in (
            (_abstract_mesh.value, _empty_abstract_mesh.value),
            (_concrete_mesh.value, _empty_concrete_mesh.value),
        ):
            stack.callback(state.set_local, state.swap_local(empty))
        yield
