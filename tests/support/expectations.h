#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "support/function_ref.h"
#include "tenfold/error.h"

// Files of cases, each a program under a few directives and above the text that it should give:
//
//   // test: its-name
//   // key: words
//   ...the program...
//   // expect:
//   // ...the text...
//
// TENFOLD_UPDATE_EXPECTATIONS=1 rewrites the expectations.
namespace tenfold::test {

struct TextCase {
  std::string source;
  std::optional<std::string> expectation;

  /// The words after `// key:`.
  std::vector<std::string> directive(const std::string& key) const {
    std::vector<std::string> words;
    std::istringstream lines(source);
    const std::string prefix = "// " + key + ":";
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(prefix)) continue;
      std::istringstream rest(line.substr(prefix.size()));
      for (std::string word; rest >> word;) words.push_back(word);
    }
    return words;
  }
};

inline constexpr std::string_view kExpect = "// expect:\n";

/// The .hlo files below a folder, relative to it.
inline std::vector<std::string> case_files(const std::filesystem::path& folder) {
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".hlo")
      files.push_back(entry.path().lexically_relative(folder));
  }
  std::ranges::sort(files);
  return files;
}

inline std::vector<TextCase> read_text_cases(const std::string& path) {
  std::vector<TextCase> cases;
  std::ifstream stream(path);
  for (std::string line; std::getline(stream, line);) {
    line += '\n';
    if (line.starts_with("// test: ") || cases.empty()) cases.emplace_back();
    TextCase& last = cases.back();
    if (line == kExpect) {
      last.expectation = "";
    } else if (line != "\n") {
      (last.expectation ? *last.expectation : last.source) += line;
    }
  }
  return cases;
}

/// Without its empty lines.
inline std::string commented(const std::string& text) {
  std::istringstream lines(text);
  std::string comment;
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty()) comment += "// " + line + "\n";
  }
  return comment;
}

/// Compares what `run` gives for each case with its expectation, if it has one.
inline void check_text_cases(const std::string& path,
                             FunctionRef<std::string(const TextCase&)> run) {
  const bool update = std::getenv("TENFOLD_UPDATE_EXPECTATIONS") != nullptr;
  std::vector<TextCase> cases = read_text_cases(path);
  for (TextCase& one : cases) {
    SCOPED_TRACE(one.source.substr(0, one.source.find('\n')));
    std::string got;
    try {
      got = commented(run(one));
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
    if (!one.expectation) continue;
    if (update) one.expectation = got;
    EXPECT_EQ(got, *one.expectation);
  }
  if (!update) return;
  std::ofstream stream(path);
  for (const TextCase& one : cases) {
    stream << (&one == &cases.front() ? "" : "\n") << one.source;
    if (one.expectation) stream << kExpect << *one.expectation;
  }
}

inline std::string name_of_file(const testing::TestParamInfo<std::string>& file) {
  std::string name = file.param.substr(0, file.param.rfind('.'));
  std::ranges::replace(name, '/', '_');
  return name;
}

}  // namespace tenfold::test
