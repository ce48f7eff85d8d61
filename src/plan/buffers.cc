#include "plan/buffers.h"

#include <algorithm>
#include <utility>

namespace tenfold::plan {

BuffersBySize::const_iterator find_fit(const BuffersBySize& buffers, int64_t bytes) {
  const auto fit = buffers.lower_bound(bytes);
  return fit == buffers.end() || fit->first / 2 > bytes ? buffers.end() : fit;
}

BufferId BufferAssigner::add_result(int result, int64_t bytes) {
  const BufferId id = add(Space::Result, bytes, {});
  buffers_[id].result = result;
  return id;
}

BufferId BufferAssigner::add(Space space, int64_t bytes, const Location& user, Lenders lenders) {
  const int64_t time = std::max<int64_t>(now_, 0);
  buffers_.push_back({.space = space, .bytes = bytes, .first = time, .last = time, .user = user});
  loans_.push_back({lenders});
  return static_cast<BufferId>(buffers_.size() - 1);
}

void BufferAssigner::use(BufferId buffer) {
  if (buffer != kNoBuffer) buffers_[buffer].last = now_;
}

BufferAssigner::Lenders BufferAssigner::add_lenders(BuffersBySize idle, Lenders outer) {
  if (idle.empty()) return outer;
  pools_.push_back({std::move(idle), outer});
  return static_cast<Lenders>(pools_.size() - 1);
}

bool BufferAssigner::borrow(BufferId id) {
  Buffer& buffer = buffers_[id];
  for (Loan& loan = loans_[id]; loan.lenders != kNoLenders;
       loan.lenders = pools_[loan.lenders].outer) {
    BuffersBySize& idle = pools_[loan.lenders].idle;
    const auto fit = find_fit(idle, buffer.bytes);
    if (fit == idle.end()) continue;
    const Buffer& lender = buffers_[fit->second];
    buffer.space = lender.space;
    buffer.result = lender.result;
    buffer.offset = lender.offset;
    loan.taken = idle.extract(fit);
    return true;
  }
  return false;
}

BufferPlan BufferAssigner::assign() && {
  BufferPlan plan;
  BufferPlan::Vacancy vacancy;
  const auto heap_of = [&](const Buffer& buffer) -> Heap& {
    return buffer.space == Space::Worker ? vacancy.worker : vacancy.workspace;
  };
  std::multimap<int64_t, BufferId> by_end;
  BufferId next = 0;
  for (int64_t time = 0; time <= now_; ++time) {
    for (; next < std::ssize(buffers_) && buffers_[next].first == time; ++next) {
      Buffer& buffer = buffers_[next];
      if (buffer.space == Space::Result) continue;
      if (!borrow(next)) buffer.offset = heap_of(buffer).allocate(buffer.bytes, buffer.user);
      by_end.emplace(buffer.last, next);
    }
    // No emitter needs more, and a long program may have thousands.
    constexpr size_t kMostHoles = 16;
    plan.vacancies.push_back({vacancy.workspace.with_largest_holes(kMostHoles), vacancy.worker});
    plan.workspace_bytes = std::max(plan.workspace_bytes, vacancy.workspace.top());
    while (auto ended = by_end.extract(time)) {
      const Buffer& buffer = buffers_[ended.mapped()];
      if (Loan& loan = loans_[ended.mapped()]; loan.taken) {
        pools_[loan.lenders].idle.insert(std::move(loan.taken));
      } else {
        heap_of(buffer).release(buffer.offset, buffer.bytes);
      }
    }
  }
  plan.buffers = std::move(buffers_);
  return plan;
}

}  // namespace tenfold::plan
