#include "devices/mailboxes.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/spin.h"
#include "support/fail.h"

namespace tenfold::devices {
namespace {

std::string describe(const Node& node) {
  const int64_t channel = node.attributes.integer(Attr::Channel);
  return text("{} of {}{} at {}", to_string(node.op), node.shape().to_string(),
              channel == 0 ? "" : text(" on channel {}", channel), node.location.to_string());
}

// It is held only briefly, and going to sleep would take far longer.
void acquire(std::unique_lock<std::mutex>& lock) {
  if (!runtime::spin_until([&] { return lock.try_lock(); })) lock.lock();
}

}  // namespace

Mailboxes::Mailboxes(int device_count, const Dims& local)
    : boxes_(device_count), running_(std::ssize(local)) {
  for (const int64_t device : local) boxes_[device].is_local = true;
}

void Mailboxes::exchange(int device, const Node& node, std::span<const Outgoing> outgoing,
                         std::span<const Incoming> incoming) {
  const Label label = Label::of(node);
  std::vector<Incoming> awaited(incoming.begin(), incoming.end());
  Box& own = boxes_[device];
  Lock lock(mutex_, std::defer_lock);
  acquire(lock);
  try {
    for (const Outgoing& message : outgoing) {
      boxes_[message.device].inbox.push_back(
          {device, &node, label, message.data, message.bytes, {}});
      ++own.lent;
      wake(boxes_[message.device]);
    }
    while (!failure_ && (!awaited.empty() || own.lent > 0)) {
      // Starting again after each keeps the order of several from one peer.
      const auto received = std::ranges::find_if(awaited, [&](const Incoming& wanted) {
        return try_receive(lock, device, node, label, wanted);
      });
      if (received != awaited.end()) {
        awaited.erase(received);
      } else {
        wait(lock, device, node);
      }
    }
  } catch (...) {
    record(std::current_exception());
  }
  if (!failure_) return;
  retract(lock, device);
  std::rethrow_exception(failure_);
}

bool Mailboxes::try_receive(Lock& lock, int device, const Node& node, Label label,
                            const Incoming& wanted) {
  std::vector<Message>& inbox = boxes_[device].inbox;
  const auto found = std::ranges::find_if(inbox, [&](const Message& message) {
    return message.from == wanted.device &&
           (label.is_posted ? message.label == label : !message.label.is_posted);
  });
  if (found == inbox.end()) return false;
  if (found->label != label || found->bytes != wanted.bytes) {
    fail(Code::InvalidArgument, node.location,
         "the devices do not agree: device {} is in the {}, but device {} {}", device,
         describe(node), wanted.device,
         found->node ? "is in the " + describe(*found->node) : text("sent {} bytes", found->bytes));
  }
  const Message message = std::move(*found);
  inbox.erase(found);

  lock.unlock();
  if (message.bytes > 0)
    std::memcpy(wanted.data, label.is_posted ? message.posted.data() : message.data, message.bytes);
  acquire(lock);
  if (!label.is_posted && --boxes_[message.from].lent == 0) wake(boxes_[message.from]);
  return true;
}

void Mailboxes::post(int device, const Node& send, const Outgoing& message) {
  const auto* first = static_cast<const std::byte*>(message.data);
  std::vector<std::byte> copy(first, first + message.bytes);
  const Lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  Box& target = boxes_[message.device];
  target.inbox.push_back(
      {device, nullptr, Label::of(send), nullptr, message.bytes, std::move(copy)});
  wake(target);
}

void Mailboxes::wait(Lock& lock, int device, const Node& node) {
  Box& own = boxes_[device];
  const uint32_t seen = own.news.load();
  own.waits_in = &node;
  --running_;
  fail_if_stuck();
  lock.unlock();
  if (!runtime::spin_until([&] { return own.news.load() != seen; })) own.news.wait(seen);
  acquire(lock);
}

void Mailboxes::wake(Box& box) {
  if (box.waits_in != nullptr) ++running_;
  box.waits_in = nullptr;
  ++box.news;
  box.news.notify_one();
}

/// The device's memory is about to go, so no peer may start or still be copying from it.
void Mailboxes::retract(Lock& lock, int device) {
  Box& own = boxes_[device];
  const auto is_lent = [&](const Message& message) {
    return message.from == device && !message.label.is_posted;
  };
  for (Box& box : boxes_) own.lent -= static_cast<int64_t>(std::erase_if(box.inbox, is_lent));
  while (own.lent > 0) {
    const uint32_t seen = own.news.load();
    lock.unlock();
    own.news.wait(seen);
    lock.lock();
  }
}

void Mailboxes::fail_if_stuck() {
  if (running_ > 0) return;
  const auto stuck = std::ranges::find_if(boxes_, &Box::waits_in);
  if (stuck == boxes_.end()) return;
  constexpr int kMostDescribed = 8;
  std::string states;
  int described = 0;
  for (size_t device = 0; device < boxes_.size() && described < kMostDescribed; ++device) {
    const Box& box = boxes_[device];
    if (!box.is_local) continue;
    states += text("{}device {} {}", described++ == 0 ? "" : "; ", device,
                   box.waits_in ? "waits in the " + describe(*box.waits_in) : "has finished");
  }
  record(std::make_exception_ptr(Error(Code::InvalidArgument, stuck->waits_in->location,
                                       "the devices would wait for ever: " + states)));
}

void Mailboxes::record(std::exception_ptr failure) {
  if (failure_) return;
  failure_ = std::move(failure);
  for (Box& box : boxes_) wake(box);
}

void Mailboxes::finish() {
  Lock lock(mutex_, std::defer_lock);
  acquire(lock);
  --running_;
  fail_if_stuck();
}

bool Mailboxes::fail_all(std::exception_ptr failure) {
  const Lock lock(mutex_);
  record(std::move(failure));
  return !std::exchange(is_reported_, true);
}

std::exception_ptr Mailboxes::failure() {
  const Lock lock(mutex_);
  return failure_;
}

}  // namespace tenfold::devices
