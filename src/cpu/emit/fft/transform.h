#pragma once

#include "cpu/emit/flat_array.h"

namespace tenfold::cpu {

/// A forward complex FFT of one length, in scratch memory: mixed-radix Stockham, or Bluestein if
/// the length has a large prime factor. It transforms `width` interleaved signals at once: element
/// k of signal s is at `k * width + s`.
class Transform {
 public:
  Transform(const Job& job, ElementType type, int64_t length, int width);

  /// Both have room for one element more than the length, and are overwritten by `run`.
  const FlatArray& input() const { return input_; }
  const FlatArray& spare() const { return spare_; }

  /// Gives the array that holds the spectra.
  FlatArray run() const;

  /// Visits elements `begin` to `end` of the signals. The lanes run across the signals, or along
  /// `k` if there is only one.
  void for_each_element(int64_t begin, int64_t end, FunctionRef<void(const Index& k)> body) const;
  /// Where element `k` of the first `signals` signals is.
  Index place(const Index& k, int signals) const;
  Index place(const Index& k) const { return place(k, width_); }
  /// Zeroes elements `begin` to `end` of the input.
  void clear(int64_t begin, int64_t end) const;

 private:
  const FlatArray& run_passes() const;
  void run_pass(const FlatArray& from, const FlatArray& to, int64_t radix, int64_t done) const;
  FlatArray run_as_convolution() const;

  kernel::Builder& builder_;
  ElementType type_;
  int64_t length_;
  /// What the passes transform: more than the length if that has a large prime factor.
  int64_t padded_length_;
  int width_;
  int lanes_;
  FlatArray input_;
  FlatArray spare_;
};

}  // namespace tenfold::cpu
