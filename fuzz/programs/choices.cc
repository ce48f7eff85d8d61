#include "programs/choices.h"

namespace tenfold::fuzz {
namespace {

constexpr uint32_t kBegin = Choices::kFirstMark;
constexpr uint32_t kEnd = kBegin + 1;
constexpr uint32_t kNoMoreSteps = kBegin + 2;

}  // namespace

int64_t Choices::below(int64_t count) {
  uint64_t drawn = random_ ? random_->bits() : 0;
  if (next_ < given_.size() && given_[next_] < kFirstMark) drawn = given_[next_++];
  made_.push_back(count > 1 ? static_cast<uint32_t>(drawn % count) : 0);
  return made_.back();
}

bool Choices::begins_step(int64_t mean, int64_t taken) {
  if (random_)
    return taken < 3 * mean && random_->bits() % (taken < mean / 2 ? 8 * mean : mean / 2 + 2) != 0;
  while (next_ < given_.size() && given_[next_] < kFirstMark) ++next_;
  if (next_ == given_.size() || given_[next_] == kEnd) return false;
  return given_[next_++] == kBegin;
}

void Choices::skip_rest_of_step() {
  for (int depth = 1; depth > 0 && next_ < given_.size(); ++next_) {
    if (given_[next_] == kBegin) ++depth;
    if (given_[next_] == kEnd) --depth;
  }
}

void Choices::repeat(int64_t mean, FunctionRef<void()> step) {
  for (int64_t taken = 0; begins_step(mean, taken); ++taken) {
    const size_t first = made_.size();
    made_.push_back(kBegin);
    step();
    skip_rest_of_step();
    made_.push_back(kEnd);
    spans_.emplace_back(first, made_.size());
  }
  made_.push_back(kNoMoreSteps);
}

}  // namespace tenfold::fuzz
