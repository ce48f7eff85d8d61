// Imports the graph of a traced function. python/tenfold/tensorflow/_compiled.py is the other side.

#include <algorithm>
#include <cstring>

#include "formats/tensorflow/files/graph_def.h"
#include "formats/tensorflow/import.h"
#include "formats/tensorflow/import/tensor.h"
#include "formats/tensorflow/ops/table.h"
#include "python/dlpack.h"
#include "python/programs.h"
#include "tenfold/partition.h"

namespace tenfold::python {
namespace {

using namespace tenfold::tensorflow;

std::optional<Literal> value_if_small(const ArrayView& array) {
  const Shape shape = array.shape();
  if (shape.element_count() > kMostSpecializedElements) return {};
  Literal value(shape);
  if (shape.byte_size() > 0) std::memcpy(value.mutable_bytes(), array.data, shape.byte_size());
  return value;
}

/// The abstract values that have left a program, by number. A tensor can name one but not own it,
/// so they are kept. The interpreter's lock guards them.
std::vector<std::shared_ptr<const AbstractValue>>& abstract_values() {
  static std::vector<std::shared_ptr<const AbstractValue>> all;
  return all;
}

/// Adds for each leaf whether it is a list's length or an optional's flag, rather than contents.
void mark_structure(const AbstractValue& abstract, std::vector<bool>& marks) {
  using Kind = AbstractValue::Kind;
  const size_t first = marks.size();
  if (abstract.kind == Kind::Array) marks.push_back(false);
  if (abstract.kind == Kind::List && !abstract.length) marks.push_back(true);
  for (const AbstractValue& part : abstract.parts) mark_structure(part, marks);
  if (abstract.kind == Kind::Group && !abstract.parts.empty() &&
      abstract.parts[0].kind == Kind::Array)
    marks[first] = true;
}

/// From a tensor's name, its array, which is None if the host keeps it, and any abstract value's
/// number.
Feed to_feed(const Object& fields) {
  const std::string name(fields[0].text());
  Feed feed = {Endpoint::parse(name), name, std::nullopt};
  if (const Object capsule = fields[1]; capsule.is_true()) {
    const ArrayView array = view_array(capsule);
    feed.shape = array.shape();
    feed.value = value_if_small(array);
  }
  if (const Object number = fields[2]; !number.is_none())
    feed.abstract = abstract_values().at(PyLong_AsSize_t(number.get()));
  return feed;
}

/// From a placeholder's name and the variable's value.
VariableBinding to_binding(const Object& pair) {
  const std::string name(pair[0].text());
  const ArrayView array = view_array(pair[1]);
  return {.node = name, .name = name, .shape = array.shape(), .value = value_if_small(array)};
}

/// The fields are those of Python's Request, in order.
ImportRequest to_request(const Object& fields) {
  ImportRequest request;
  request.name = fields[0].text();
  for (const Object& feed : fields[1].items()) request.feeds.push_back(to_feed(feed));
  for (const Object& pair : fields[2].items()) request.variables.push_back(to_binding(pair));
  for (const Object& fetch : fields[3].items()) {
    const std::string name(fetch[0].text());
    request.fetches.push_back({Endpoint::parse(name), name, fetch[1].is_true()});
  }
  for (const Object& target : fields[4].items()) request.targets.emplace_back(target.text());
  request.allow_tf32 = fields[5].is_true();
  request.has_host = fields[6].is_true();
  request.may_speculate = fields[7].is_true();
  return request;
}

template <typename Integers>
Object integer_list(const Integers& integers) {
  return Object::list(integers, [](int integer) { return Object::of(integer); });
}

Object from_host_call(const HostCall& call) {
  return Object(Py_BuildValue(
      "(OOOOiOi)", Object::of(call.function).get(), Object::of(call.node).get(),
      integer_list(call.operand_is_handle).get(), integer_list(call.result_is_handle).get(),
      static_cast<int>(call.shares_variables), integer_list(call.stored_variables).get(),
      static_cast<int>(call.is_in_condition)));
}

/// None, or its number and which of its leaves are structure.
Object from_abstract(const std::shared_ptr<const AbstractValue>& abstract) {
  if (!abstract) return Object(Py_BuildValue(""));
  auto& all = abstract_values();
  auto found = std::ranges::find_if(all, [&](const auto& other) { return *other == *abstract; });
  if (found == all.end()) found = all.insert(found, abstract);
  std::vector<bool> marks;
  mark_structure(*abstract, marks);
  return Object(Py_BuildValue("(nO)", found - all.begin(), integer_list(marks).get()));
}

}  // namespace

extern "C" PyObject* tenfold_lowers_tensorflow_op(PyObject* name) {
  return entry([&] { return Object::of(is_usually_compiled(Object::borrow(name).text())); });
}

/// Takes a serialised GraphDef. Returns the program, its grid, and the other fields of Imported.
extern "C" PyObject* tenfold_import_tensorflow(PyObject* graph_def, PyObject* fields) {
  return entry([&] {
    const std::string_view bytes = Object::borrow(graph_def).bytes();
    const ImportRequest request = to_request(Object::borrow(fields));
    Imported imported;
    without_lock_or_exit([&] { imported = import_graph(decode_graph_def(bytes, {}), request); });
    return Object(Py_BuildValue(
        "(O(ii)OOOOOi)", ProgramCapsule::wrap(imported.program).get(),
        imported.program.devices.replicas, imported.program.devices.partitions,
        integer_list(imported.changed_variables).get(), integer_list(imported.specialized).get(),
        integer_list(imported.fetch_is_handle).get(),
        Object::list(imported.host_calls, from_host_call).get(),
        Object::list(imported.abstract_fetches, from_abstract).get(),
        static_cast<int>(imported.speculation)));
  });
}

/// What each partition runs. All read the same whole arguments, and each makes the whole results.
extern "C" PyObject* tenfold_partition_within(PyObject* capsule) {
  return entry([&] {
    Program program = ProgramCapsule::unwrap(capsule);
    program.parameter_shardings.assign(program.entry->parameters.size(), "{replicated}");
    program.result_shardings.assign(program.entry->results.size(), "{replicated}");
    without_lock_or_exit([&] { program = partition(program).program; });
    return ProgramCapsule::wrap(program);
  });
}

}  // namespace tenfold::python
