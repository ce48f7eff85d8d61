#pragma once

#include "lower/index.h"
#include "lower/plan/stage.h"

// A reduction of f32[2048,768] in blocks of 16 rows reads it as [128,16,768] and gives [128,768].
// Its stage's space counts the rows and not the blocks, [2048,768], so that it can share tiles with
// the stages that compute those rows.
namespace tenfold::lower {

/// The axis of a reshape's operand that `axis` counts in blocks, or -1.
int64_t blocked_axis(const Node& reshape, int64_t axis);

/// How many steps along an axis of the stage's space make one result. Tiles hold whole blocks.
int64_t block_length(const Stage& stage, int64_t axis);

/// The results that a part of the stage's space gives.
Box in_blocks(kernel::Builder& builder, const Stage& stage, Box box);

}  // namespace tenfold::lower
