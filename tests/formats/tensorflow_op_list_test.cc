// docs/tensorflow-ops.md is written from the table. TENFOLD_UPDATE_EXPECTATIONS=1 rewrites it.

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <set>

#include "formats/tensorflow/ops/table.h"
#include "support/file.h"

namespace tenfold::tensorflow {
namespace {

constexpr size_t kLineWidth = 100;

std::string wrapped(const std::set<std::string_view>& names) {
  std::string lines;
  size_t width = 0;
  for (std::string_view name : names) {
    const std::string word = text("`{}`", name);
    const bool fits = width + word.size() < kLineWidth;
    if (width > 0) lines += fits ? ' ' : '\n';
    width = (fits ? width : 0) + word.size() + 1;
    lines += word;
  }
  return lines;
}

std::string page() {
  std::vector<std::string_view> titles;
  std::map<std::string_view, std::set<std::string_view>> names;
  size_t count = 0;
  for (const Family& family : families()) {
    if (!names.contains(family.title)) titles.push_back(family.title);
    for (const OpRow& row : family.rows) {
      for (std::string_view name : split_words(row.names))
        count += names[family.title].insert(name).second ? 1 : 0;
    }
  }
  std::string result = text(
      "# TensorFlow ops\n\nTenfold compiles these {} ops, within the limits that "
      "[tensorflow.md](tensorflow.md) states.\nThis page is generated from the op table.\n",
      count);
  for (std::string_view title : titles)
    result += text("\n## {}\n\n{}\n", title, wrapped(names[title]));
  return result;
}

TEST(TensorFlowOpList, IsThatOfTheTable) {
  const std::string path = TENFOLD_TESTS_DIR "/../docs/tensorflow-ops.md";
  if (std::getenv("TENFOLD_UPDATE_EXPECTATIONS") != nullptr) write_file(path, page());
  EXPECT_EQ(read_file(path), page());
}

}  // namespace
}  // namespace tenfold::tensorflow
