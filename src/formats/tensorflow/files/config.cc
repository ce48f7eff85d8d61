#include "formats/tensorflow/files/config.h"

#include <set>

#include "formats/scanner.h"
#include "formats/tensorflow/errors.h"
#include "formats/tensorflow/files/messages.h"
#include "formats/tensorflow/files/tensors.h"

namespace tenfold::tensorflow {
namespace {

Endpoint decode_id(const Message& id) {
  return {std::string(id.bytes(IdField::kNode)), id.integer(IdField::kOutputIndex)};
}

/// What the three kinds have in common, under the numbers of `Field`.
template <typename Field>
ConfigItem decode_item(const Endpoint& endpoint, const Message& message, const Location& file) {
  return {.endpoint = endpoint,
          .name = std::string(message.bytes(Field::kName)),
          .type = decode_type(message.integer(Field::kType)),
          .dims = decode_shape(message.message(Field::kShape)),
          .location = protobuf::location_of(message, file)};
}

void check_items(const std::vector<ConfigItem>& items, std::string_view kind) {
  std::set<std::string> names;
  for (const ConfigItem& item : items) {
    located(item.location, [&] {
      require(!item.endpoint.node.empty(), "a {}'s node_name must be non-empty", kind);
      require(item.endpoint.index >= 0, "Invalid output_index {} for {} node {}",
              item.endpoint.index, kind, excerpt(item.endpoint.node));
      require(item.name.empty() || names.insert(item.name).second, "duplicate {} name: {}", kind,
              excerpt(item.name));
    });
  }
  // Generated code has an accessor that ends in "_data" for each name.
  for (const ConfigItem& item : items) {
    if (item.name.empty() || !names.contains(item.name + "_data")) continue;
    fail(Code::InvalidArgument, item.location, "conflicting {} name: {} and {}", kind,
         excerpt(item.name), excerpt(item.name + "_data"));
  }
}

Config decode_items(const Message& message, const Location& file) {
  Config config;
  for (const Message& feed : message.messages(ConfigField::kFeed)) {
    const Endpoint endpoint = decode_id(feed.message(FeedField::kId));
    config.feeds.push_back(decode_item<FeedField>(endpoint, feed, file));
  }
  for (const Message& fetch : message.messages(ConfigField::kFetch)) {
    const Endpoint endpoint = decode_id(fetch.message(FetchField::kId));
    config.fetches.push_back(decode_item<FetchField>(endpoint, fetch, file));
  }
  for (const Message& variable : message.messages(ConfigField::kVariable)) {
    const Endpoint endpoint{std::string(variable.bytes(VariableField::kNode))};
    config.variables.push_back(decode_item<VariableField>(endpoint, variable, file));
    config.variables.back().is_read_only = variable.integer(VariableField::kReadOnly) != 0;
  }
  return config;
}

}  // namespace

Config decode_config(std::string_view bytes, const Location& file) {
  return located(file, [&] {
    std::string storage;
    Config config =
        decode_items(Message(protobuf::as_binary(bytes, kConfigSchema, file, storage)), file);
    check_items(config.feeds, "feed");
    check_items(config.fetches, "fetch");
    check_items(config.variables, "variable");
    require(!config.fetches.empty(), "fetches must be specified: the Config has no 'fetch'");
    return config;
  });
}

}  // namespace tenfold::tensorflow
