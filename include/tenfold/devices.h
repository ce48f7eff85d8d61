#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "tenfold/builder.h"
#include "tenfold/executable.h"

// Programs that run on several logical devices at once. Program::devices says on how many.
namespace tenfold {

/// Runs each device on a thread of its own, with its own list of arguments, and returns each one's
/// result. The first error ends the whole run, and so do collectives that do not match.
std::vector<Literal> run_on_devices(const Executable& executable,
                                    std::span<const std::vector<Literal>> arguments);
std::vector<Literal> interpret_on_devices(const Program& program,
                                          std::span<const std::vector<Literal>> arguments,
                                          const CustomCalls& custom_calls = {});

/// For a custom call: the number of the device that makes it.
int this_device();

/// Who takes part in a collective, with HLO's meanings. By default, all replicas of each partition.
struct Participants {
  /// For collective_permute, send and recv: pairs of a source and a target.
  std::vector<Dims> groups = {};
  int64_t channel = 0;
  bool use_global_device_ids = false;
};

/// `count` is the size of a group.
Expr all_gather(const Input& x, int64_t axis, int64_t count, const Participants& among = {});
Expr all_reduce(const Input& x, const BinaryFunction& combine, const Participants& among = {});
Expr reduce_scatter(const Input& x, const BinaryFunction& combine, int64_t axis, int64_t count,
                    const Participants& among = {});
Expr all_to_all(const Input& x, int64_t axis, const Participants& among = {});
Expr collective_broadcast(const Input& x, const Participants& among = {});
Expr collective_permute(const Input& x, const Participants& among);
Expr replica_id(Builder& builder, Builder::Caller caller = Builder::Caller::current());
Expr partition_id(Builder& builder, Builder::Caller caller = Builder::Caller::current());

// These give the next token, or the tuple (data, next token). Without pairs, the other end of a
// send or recv is the host.
Expr infeed(const Shape& shape, const Input& token);
Expr outfeed(const Input& data, const Input& token);
Expr recv(const Shape& shape, const Input& token, const Participants& among);
Expr send(const Input& data, const Input& token, const Participants& among);

}  // namespace tenfold
