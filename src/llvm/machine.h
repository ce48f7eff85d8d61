#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "llvm/backend.h"

namespace llvm {
class TargetMachine;
}

namespace tenfold::backend {

/// Whether programs may use each feature that the system reports on, by LLVM's names.
using FeatureReport = std::map<std::string, bool, std::less<>>;

/// From Linux's AT_HWCAP and AT_HWCAP2.
FeatureReport aarch64_report(uint64_t hwcap, uint64_t hwcap2);

/// The CPU's name decides the tuning, and the report the instructions: a kernel or a hypervisor may
/// hide some that the name implies.
Machine reported_machine(const std::string& triple, const std::string& cpu,
                         const FeatureReport& report);

/// Whether the machine's code uses nothing that the report denies.
bool is_allowed_by(const FeatureReport& report, const Machine& machine);

/// How much compile time a function deserves.
enum class Effort : uint8_t { Quick, Full };

/// A target machine serves one thread at a time and is slow to set up, so idle ones are kept.
/// This one returns to them when it is dropped.
std::shared_ptr<llvm::TargetMachine> borrow_target_machine(const Machine& machine, Effort effort);

}  // namespace tenfold::backend
