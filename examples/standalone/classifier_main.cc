// Says what a PGM image shows. classifier.py has the commands that make the header and its object.

#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>

#include "classify.h"

namespace {

constexpr const char* kShapes[] = {"disc", "ring", "cross"};
constexpr int kSide = 24;

bool read_image(const char* path, Classifier& classifier) {
  std::ifstream file(path, std::ios::binary);
  std::string format;
  int width = 0;
  int height = 0;
  int white = 0;
  (file >> format >> width >> height >> white).ignore();
  if (format != "P5" || width != kSide || height != kSide || white != 255) return false;
  for (int y = 0; y < kSide; ++y) {
    for (int x = 0; x < kSide; ++x)
      classifier.arg_image(0, y, x, 0) = static_cast<float>(file.get());
  }
  return file.good();
}

}  // namespace

int main(int argc, char** argv) {
  Classifier classifier;
  if (argc != 2 || !read_image(argv[1], classifier)) {
    std::cerr << "give one binary PGM image of 24 by 24 pixels, with 255 for white\n";
    return 1;
  }
  if (!classifier.Run()) {
    std::cerr << classifier.error_msg() << '\n';
    return 1;
  }
  const float* odds = classifier.result_odds_data();
  const float* best = std::max_element(odds, odds + classifier.result_odds_count());
  std::cout << kShapes[best - odds] << ' ' << *best << '\n';
}
