#pragma once

#include "passes/rule.h"

// Every rule, by family. Each family has a source file of its own.
namespace tenfold::passes {

// In expand/: the rules that lead to the core form.
Rules call_rules();
Rules empty_array_rules();
Rules bitcast_rules();
Rules batch_norm_rules();
Rules random_bits_rules();
Rules phase_rules();
Rules convolution_rules();
Rules window_rules();
Rules factorization_rules();
Rules promotion_rules();
Rules long_sum_rules();
Rules long_selection_rules();
Rules barrier_rules();

// In simplify/: the rules that make a program faster. They keep the core form.
Rules folding_rules();
Rules view_rules();
Rules slice_rules();
Rules elementwise_rules();
Rules arithmetic_rules();
Rules padded_sum_rules();
Rules power_rules();
Rules range_rules();
Rules indexing_rules();
Rules contraction_rules();
Rules control_rules();
Rules hoisting_rules();
Rules loop_exit_rules();

// These ask about a node's users, so they run in passes that do not merge nodes.
Rules unused_result_rules();
Rules dot_result_rules();
Rules multiply_add_rules();
Rules plane_update_rules();
Rules time_step_rules();

}  // namespace tenfold::passes
