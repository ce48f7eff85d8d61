#pragma once

#include <span>
#include <vector>

#include "tenfold/custom_call.h"
#include "tenfold/program.h"

// The ops on whole arrays, by family. Each takes a verified node and its operands' values.
namespace tenfold::interpreter {

using Literals = std::vector<Literal>;
using Operands = std::span<const Literal>;

/// The node's results, all bits zero.
inline Literals zeroed_results(const Node& node) {
  return Literals(node.shapes.begin(), node.shapes.end());
}

// elementwise.cc
Literal elementwise(const Node& node, Operands operands);
Literal iota(const Node& node);
Literals map(const Node& node, Operands operands, const CustomCalls& custom_calls);

// rearrange.cc
Literal bitcast_convert(const Node& node, const Literal& operand);
Literal broadcast(const Node& node, const Literal& operand);
Literal concatenate(const Node& node, Operands pieces);
Literal dynamic_slice(const Node& node, const Literal& operand, Operands starts);
Literal dynamic_update_slice(const Node& node, Literal operand, const Literal& update,
                             Operands starts);
Literal pad(const Node& node, const Literal& operand, const Literal& fill);
Literal slice(const Node& node, const Literal& operand);
Literal windows(const Node& node, const Literal& operand);

// gather_scatter.cc
Literal gather(const Node& node, const Literal& operand, const Literal& indices);
Literals scatter(const Node& node, Operands operands, const CustomCalls& custom_calls);

// reductions.cc
Literals reduce(const Node& node, Operands operands, const CustomCalls& custom_calls);
Literals reduce_window(const Node& node, Operands operands, const CustomCalls& custom_calls);
Literals scan(const Node& node, Operands operands, const CustomCalls& custom_calls);
Literal select_and_scatter(const Node& node, Operands operands, const CustomCalls& custom_calls);

// sorting.cc
Literals sort(const Node& node, Operands operands, const CustomCalls& custom_calls);
Literals top_k(const Node& node, const Literal& operand);

// products.cc
Literal convolution(const Node& node, const Literal& input, const Literal& kernel);
Literal dot(const Node& node, const Literal& lhs, const Literal& rhs);

// factorizations.cc
Literal cholesky(const Node& node, const Literal& a);
Literal triangular_solve(const Node& node, const Literal& a, const Literal& b);

// decompositions.cc
Literals lu(const Node& node, const Literal& a);
Literals qr(const Node& node, const Literal& a);
Literal householder_product(const Node& node, const Literal& reflectors, const Literal& taus);

// spectra.cc
Literals eigh(const Node& node, const Literal& a);
Literals svd(const Node& node, const Literal& a);

// batch_norm.cc
Literals batch_norm_grad(const Node& node, Operands operands);
Literal batch_norm_inference(const Node& node, Operands operands);
Literals batch_norm_training(const Node& node, Operands operands);

// devices.cc
Literal device_id(const Node& node);
Literal collective(const Node& node, const Literal& operand, const CustomCalls& custom_calls);
Literals send_to_device(const Node& node, Operands operands);
Literals receive_from_device(const Node& node);

// fft.cc
Literal fft(const Node& node, const Literal& operand);

// random_bits.cc
Literals rng_bit_generator(const Node& node, const Literal& state);

}  // namespace tenfold::interpreter
