// Checkpoints that TensorFlow would never write, but whose checksums are right.
#include "formats/tensorflow/files/checkpoint.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "formats/tensorflow/files/messages.h"
#include "support/checkpoint_index.h"
#include "support/file.h"

namespace tenfold::tensorflow {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int64_t kVast = int64_t{1} << 40;

std::string field(uint64_t number, int64_t value) {
  std::string bytes;
  protobuf::append_field(bytes, number, WireType::Varint, value);
  return bytes;
}

std::string field(uint64_t number, const std::string& content) {
  std::string bytes;
  protobuf::append_field(bytes, number, content);
  return bytes;
}

std::string vector_of_floats(int64_t count) {
  return field(BundleEntryField::kType, 1) + field(BundleEntryField::kSize, 4 * count) +
         field(BundleEntryField::kShape, field(ShapeField::kDim, field(DimField::kSize, count)));
}

std::string first_elements(int64_t count) {
  return field(BundleEntryField::kSlice,
               field(SliceField::kExtent, field(ExtentField::kLength, count)));
}

/// Of reading "w", with eight bytes in the data file.
std::string refusal_of(SortedTable entries) {
  std::string folder = testing::TempDir() + "checkpoint-XXXXXX";
  const std::string prefix = mkdtemp(folder.data()) + "/model"s;
  entries[""] = field(BundleHeaderField::kShards, 1);
  write_file(prefix + ".index", test::to_index(test::to_block(entries)));
  write_file(prefix + ".data-00000-of-00001", "12345678");
  std::string message;
  try {
    Checkpoint(prefix).read("w", std::nullopt);
  } catch (const Error& error) {
    message = error.message();
  }
  std::filesystem::remove_all(folder);
  return message;
}

TEST(Checkpoint, SetsNoMemoryAsideForBytesThatAreNotThere) {
  EXPECT_THAT(refusal_of({{"w", vector_of_floats(kVast)}}), HasSubstr("cut short"));
  const std::pair first_two = {"\0w\0\1\1\1\x80\x82"s, vector_of_floats(2)};
  EXPECT_THAT(refusal_of({{"w", vector_of_floats(kVast) + first_elements(2)}, first_two}),
              HasSubstr("do not add up"));
  const std::string twice = vector_of_floats(4) + first_elements(2) + first_elements(2);
  EXPECT_THAT(refusal_of({{"w", twice}, first_two}), HasSubstr("overlap"));
}

TEST(Checkpoint, KeysDoNotGrowAsTheSquareOfTheIndex) {
  std::string block;
  for (int shared = 0; shared < 2000; ++shared) block += test::varint(shared) + "\1\0k"s;
  block += test::to_block({});
  EXPECT_THAT([&] { decode_sorted_table(test::to_index(block)); },
              ThrowsMessage<Error>(HasSubstr("repeat too much")));
}

}  // namespace
}  // namespace tenfold::tensorflow
