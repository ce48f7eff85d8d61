"""The native side of tenfold.jit and tenfold.dispatch. _core.pyi describes it."""

from tenfold._native import bind

Builder = Expr = Structure = object
Described = Shape = tuple

CompiledCalls = bind("tenfold_make_jit_type", 0)()
set_static = bind("tenfold_set_static", 4)
flatten_call = bind("tenfold_flatten_call", 3)
version_count = bind("tenfold_version_count", 1)
set_tracing = bind("tenfold_set_tracing", 1)

DispatchedCalls = bind("tenfold_make_dispatcher_type", 0)()
set_function = bind("tenfold_set_function", 3)
forget_choices = bind("tenfold_forget_choices", 2)

set_up_arrays = bind("tenfold_set_up_arrays", 3)
set_up_trees = bind("tenfold_set_up_trees", 2)
flatten = bind("tenfold_flatten", 2)
unflatten = bind("tenfold_unflatten", 2)
static_values = bind("tenfold_static_values", 1)
is_same_structure = bind("tenfold_is_same_structure", 2)

new_builder = bind("tenfold_new_builder", 1)
locate = bind("tenfold_locate", 4)
add_parameter = bind("tenfold_add_parameter", 2)
add_constant = bind("tenfold_add_constant", 2)
add_op = bind("tenfold_add_op", 6)
add_algorithm = bind("tenfold_add_algorithm", 4)
add_while = bind("tenfold_add_while", 4)
add_conditional = bind("tenfold_add_conditional", 3)
build = bind("tenfold_build", 2)
