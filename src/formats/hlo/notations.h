#pragma once

#include <span>
#include <string>
#include <string_view>

#include "formats/scanner.h"
#include "tenfold/program.h"

// The ways in which HLO text writes the value of an attribute.
namespace tenfold::hlo {

struct Spelling;

struct Notation {
  void (*read)(Scanner& in, const Spelling& spelling, Attributes& attributes);
  std::string (*write)(const Attributes& attributes, const Spelling& spelling);
};

/// How one `name=value` of an op maps to attributes.
struct Spelling {
  Op op;
  std::string_view name;
  const Notation* notation;
  /// Unused by the notations that stand for several attributes.
  Attr key;
  /// The value that leaving it out stands for, or null if it must be given.
  const char* absent;
  /// For kChoice: the names of the enum's values.
  std::span<const std::string_view> choices;
};

extern const Notation kInteger;     ///< 3
extern const Notation kFlag;        ///< true
extern const Notation kChoice;      ///< LT
extern const Notation kReal;        ///< 0.001
extern const Notation kText;        ///< "text", or JSON in braces
extern const Notation kSharding;    ///< {devices=[2,1]<=[2]}
extern const Notation kList;        ///< {0,2}
extern const Notation kOneAxis;     ///< {1}
extern const Notation kOrdering;    ///< TOTALORDER
extern const Notation kOrder;       ///< TOTAL
extern const Notation kPrecisions;  ///< {high,highest}
extern const Notation kRanges;      ///< {[0:4], [1:7:2]}
extern const Notation kPadding;     ///< 0_1x2_2_1
extern const Notation kWindow;      ///< {size=3x3 stride=2x2 pad=0_1x0_1}
extern const Notation kAxisLabels;  ///< b01f_01io->b01f
extern const Notation kGroups;      ///< {{0,1},{2,3}}, or [2,2]<=[4]
extern const Notation kSendPairs;   ///< {_xla_send_recv_source_target_pairs={{0,1}}}

}  // namespace tenfold::hlo
