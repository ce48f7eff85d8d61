#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "plan/heap.h"

// Buffer assignment. Time counts the steps of a procedure in the order in which they are written,
// those inside loops and branches included.
namespace tenfold::plan {

/// A position in BufferPlan::buffers.
using BufferId = int;
constexpr BufferId kNoBuffer = -1;

enum class Space : uint8_t {
  Workspace,
  Worker,  ///< Each thread has its own, for the length of one kernel.
  Result,  ///< The caller's memory for one result. It is aligned only as well as its elements.
};

struct Buffer {
  Space space = Space::Workspace;
  /// In the space Result, which one.
  int result = -1;
  int64_t offset = 0;
  int64_t bytes = 0;
  /// When it is first and last in use.
  int64_t first = 0;
  int64_t last = 0;
  Location user;
};

struct BufferPlan {
  /// Memory that no buffer takes at one time. An emitter's private scratch comes from here.
  struct Vacancy {
    Heap workspace;
    Heap worker;
  };

  std::vector<Buffer> buffers;
  /// By time.
  std::vector<Vacancy> vacancies;
  /// Without the emitters' scratch and the workers' memory.
  int64_t workspace_bytes = 0;
};

using BuffersBySize = std::multimap<int64_t, BufferId>;

/// The smallest of the buffers that holds `bytes`, or the end. One that is much too large is kept
/// for an array that saves more.
BuffersBySize::const_iterator find_fit(const BuffersBySize& buffers, int64_t bytes);

/// Collects buffers and their lifetimes while a procedure is planned, and then places them all.
class BufferAssigner {
 public:
  /// Names some idle buffers, in whose memory others may be placed.
  using Lenders = int;
  static constexpr Lenders kNoLenders = -1;

  /// Returns its time.
  int64_t begin_step() { return ++now_; }

  BufferId add_result(int result, int64_t bytes);
  /// A buffer that lives from now until its last use.
  BufferId add(Space space, int64_t bytes, const Location& user, Lenders lenders = kNoLenders);
  void use(BufferId buffer);
  /// Buffers that their owners do not need during a loop or branch. `outer` lend if none fits.
  Lenders add_lenders(BuffersBySize idle, Lenders outer);

  /// Goes through time, and gives each buffer the best fit among the memory that is free then.
  BufferPlan assign() &&;

 private:
  struct Pool {
    BuffersBySize idle;
    Lenders outer;
  };
  struct Loan {
    Lenders lenders = kNoLenders;
    /// Once it is placed: the entry of `lenders` that it took.
    BuffersBySize::node_type taken;
  };

  bool borrow(BufferId id);

  int64_t now_ = -1;
  std::vector<Buffer> buffers_;
  std::vector<Loan> loans_;
  std::vector<Pool> pools_;
};

}  // namespace tenfold::plan
