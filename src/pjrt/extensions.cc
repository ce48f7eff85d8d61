// The optional tables: layouts and shardings.

#include "pjrt/buffers.h"
#include "pjrt/compiled.h"
#include "pjrt/entry.h"

namespace tenfold::pjrt {
namespace {

struct DefaultLayoutArguments {
  Header header;
  const void* client_or_topology;
  TypeCode type;
  List<int64_t> dims;
  Layout* layout;
};

void get_default_layout(DefaultLayoutArguments& arguments) {
  arguments.layout = new Layout(Layout::row_major(static_cast<int64_t>(arguments.dims.size)));
}

/// The caller destroys the layouts of buffers and the default ones, but not an executable's.
struct LayoutsExtension {
  Extension base;
  Entry destroy = destructor<Layout>();
  Entry serialize = query([](const Layout& layout) { return lend(layout.to_string()); });
  Entry client_default = entry<get_default_layout>;
  Entry of_buffer = query([](const Buffer& buffer) { return new Layout(buffer.type().layout); });
  Entry topology_default = entry<get_default_layout>;
  Entry of_results =
      query([](const Loaded& loaded) { return counted_list_of(loaded.compiled->results.layouts); });
  Entry of_parameters = query(
      [](const Loaded& loaded) { return counted_list_of(loaded.compiled->parameters.layouts); });
};

/// Were this table absent, the caller would convert every program to XLA's IR to look for them.
struct ShardingsExtension {
  Extension base;
  Entry of_parameters =
      query([](const Loaded& loaded) { return loaded.compiled->split.parameters.messages(); });
  Entry of_results =
      query([](const Loaded& loaded) { return loaded.compiled->split.results.messages(); });
};

}  // namespace

void add_extensions(Api& api) {
  static const ShardingsExtension shardings = {
      {sizeof(ShardingsExtension), Extension::Kind::Shardings, nullptr}};
  static const LayoutsExtension layouts = {
      {sizeof(LayoutsExtension), Extension::Kind::Layouts, &shardings.base}};
  api.header.extensions = &layouts;
}

}  // namespace tenfold::pjrt
