#include "devices/team.h"
#include "driver/arguments.h"
#include "driver/lapack_calls.h"
#include "interpreter/interpreter.h"
#include "ir/element_type.h"
#include "ir/elements.h"
#include "tenfold/executable.h"

namespace tenfold {
namespace {

/// An element that was only moved still has the unused bits that it came with.
void clear_unused_bits(Literal& array) {
  if (!is_sub_byte(array.shape().type())) return;
  for (int64_t i = 0, count = array.shape().element_count(); i < count; ++i) {
    set_element_bits(array, i, element_bits(array, i));
  }
}

}  // namespace

Literal interpret(const Program& program, std::span<const Literal> arguments,
                  const CustomCalls& custom_calls) {
  check_arguments(program, arguments);
  const FunctionPtr entry = replace_lapack_calls(program.entry, custom_calls);
  std::vector<Literal> results;
  devices::as_device_of(program.devices, [&] {
    results = interpreter::evaluate(*entry, leaves_of(arguments), custom_calls);
  });
  for (Literal& result : results) clear_unused_bits(result);
  return Literal::from_leaves(program.result_shape, results);
}

}  // namespace tenfold
