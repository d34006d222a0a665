#pragma once

#include <cstdint>
#include <map>
#include <set>

namespace australis::observations {

/// How often a column holds each number.
using Tally = std::map<float, int64_t>;

enum class Shape {
  rain,
  amount,  ///< Like rain, it is often 0, never negative, and now and then huge. Its unit is open.
  other
};

/// Whether a column of unknown meaning behaves as an amount.
bool looks_like_amount(const Tally& tally);

/// The numbers that no weather could give. A column's unit is unknown, so each is judged against
/// the rest: 999.9 is a code among gusts, and weather among pressures.
std::set<float> find_impossible(const Tally& tally, Shape shape);

}  // namespace australis::observations
