#pragma once

#include "cpu/emit/emitters.h"

// Loops for the ops that have an algorithm of their own along some axes.
namespace tenfold::cpu {

/// `point` with another index along one axis.
Point moved_to(Point point, int64_t axis, Index index);

/// Counts from `begin` while below `end`.
void for_each_index(kernel::Builder& builder, const Index& begin, const Index& end,
                    FunctionRef<void(const Index&)> body);

/// Counts up to `count` several indices at a time, and one at a time through what is left over. A
/// body that stores to addresses which it loads should do all those loads first: a processor may
/// hold back a load until it knows where every earlier store goes.
void for_each_batch(kernel::Builder& builder, const Index& count,
                    FunctionRef<void(std::span<const Index>)> body);

/// Visits the positions below `count` in pieces of `size`, and then what is left over.
void for_each_piece(kernel::Builder& builder, int64_t count, int64_t size,
                    FunctionRef<void(const Index& first, int size)> body);

/// The same, giving each piece as an index with lanes.
void for_each_vector(kernel::Builder& builder, int64_t count, int lanes,
                     FunctionRef<void(const Index&)> body);

/// Visits `box` by the cheapest schedule that handles about `vectors` vectors a trip.
void for_each_vector(kernel::Builder& builder, const Box& box, int lanes, int64_t vectors,
                     FunctionRef<void(const Point&)> body);

/// Visits the first point of each line of `box` along `axis`.
void for_each_line(kernel::Builder& builder, Box box, int64_t axis,
                   FunctionRef<void(const Point&)> body);

/// The smaller of two indices that are the same in every lane.
Index smaller_of(kernel::Builder& builder, const Index& a, const Index& b);

/// How many elements of each operand to give the node's region at once.
int lanes_for_region(const Job& job);

/// The elements of several arrays at one point.
Elements evaluate_all(const Job& job, std::span<const Value> values, const Point& point);

/// Writes the node's results that are stored, given an element of every result.
void write_results(const Job& job, const Point& point, const Elements& results);

}  // namespace tenfold::cpu
