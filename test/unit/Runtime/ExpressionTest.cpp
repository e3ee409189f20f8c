//===- ExpressionTest.cpp - The table's arithmetic ------------------------===//

#include "kernel/Runtime/Expression.h"

#include <gtest/gtest.h>

#include <cmath>

using namespace kernelopt;

static SignedBits compute(Opcode opcode, unsigned width, SignedBits x,
                          SignedBits y) {
  Expression table[] = {{Opcode::Constant, width, {}, Bits(x)},
                        {Opcode::Constant, width, {}, Bits(y)},
                        {opcode, width, {0, 1}}};
  std::array<SignedBits, 3> values = {};
  evaluate(table, {}, {}, values);
  return values.back();
}

TEST(Expression, MatchesExactArithmeticOnEveryPairOfBytes) {
  for (int x = -128; x < 128; ++x) {
    for (int y = -128; y < 128; ++y) {
      int ux = x & 255, uy = y & 255;
      double ratio = y ? double(x) / y : 0,
             unsignedRatio = uy ? double(ux) / uy : 0;
      std::pair<Opcode, int> wanted[] = {
          {Opcode::Add, x + y},
          {Opcode::Sub, x - y},
          {Opcode::Mul, x * y},
          {Opcode::DivS, int(ratio)},
          {Opcode::DivU, int(unsignedRatio)},
          {Opcode::CeilDivS, int(std::ceil(ratio))},
          {Opcode::CeilDivU, int(std::ceil(unsignedRatio))},
          {Opcode::FloorDivS, int(std::floor(ratio))},
          {Opcode::RemS, x - int(ratio) * y},
          {Opcode::RemU, ux - int(unsignedRatio) * uy},
          {Opcode::Shl, ux << std::min(uy, 8)},
          {Opcode::ShrS, x >> std::min(uy, 8)},
          {Opcode::ShrU, ux >> std::min(uy, 8)},
          {Opcode::MinS, std::min(x, y)},
          {Opcode::MaxU, std::max(ux, uy)},
          {Opcode::Slt, x < y},
          {Opcode::Ule, ux <= uy},
      };
      for (auto [opcode, value] : wanted)
        ASSERT_TRUE(compute(opcode, 8, x, y) == int8_t(value))
            << getSpelling(opcode) << " " << x << " " << y;
    }
  }
}

TEST(Expression, IsTotalAtTheWidestWidth) {
  auto least = SignedBits(Bits(1) << 127);
  EXPECT_TRUE(compute(Opcode::DivS, 128, least, -1) == least);
  EXPECT_TRUE(compute(Opcode::RemS, 128, least, -1) == 0);
  EXPECT_TRUE(compute(Opcode::Shl, 128, 1, 128) == 0);
  EXPECT_TRUE(compute(Opcode::ShrS, 128, least, -1) == -1);
}
