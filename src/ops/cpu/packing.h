#pragma once

#include "ops/cpu/product.h"

/// Turns weights into the right sides of products, on all threads.
namespace australis::ops::cpu {

/// Prepares `right` for x source^T.
void pack_rows(const Matrix& source, Arithmetic arithmetic, Operand& right);
/// Prepares `right` for x source.
void pack_columns(const Matrix& source, Arithmetic arithmetic, Operand& right);

/// base + scale * b a, where a and b may be absent.
struct Weight {
  Matrix base;
  Matrix a;
  Matrix b;
  float scale = 1;
};

/// pack_rows into `forward` and, unless it is null, pack_columns into `backward`. Each keeps the
/// arithmetic that it has.
void pack_weight(const Weight& weight, Operand& forward, Operand* backward);

}  // namespace australis::ops::cpu
