//===- VectorClock.cpp - What one block has learned of the others ---------===//
//
// A block's node is found by following the digits of its number, from the
// lowest, until only zeros are left.
//
//===----------------------------------------------------------------------===//

#include "VectorClock.h"

#include <algorithm>
#include <array>
#include <bit>

using namespace kernelopt::sim;

static constexpr unsigned digitBits = 2, radix = 1 << digitBits;

struct VectorClock::Node {
  uint32_t time = 0;
  std::array<Tree, radix> children = {};

  bool operator==(const Node &) const = default;
};

uint32_t VectorClock::get(uint32_t block) const {
  const Node *node = root.get();
  for (; node && block; block >>= digitBits)
    node = node->children[block % radix].get();
  return node ? node->time : 0;
}

void VectorClock::raise(uint32_t block, uint32_t time) {
  Tree path = std::make_shared<Node>(Node{time});
  for (unsigned digits = (std::bit_width(block) + digitBits - 1) / digitBits;
       digits-- > 0;) {
    Node parent;
    parent.children[(block >> digits * digitBits) % radix] = std::move(path);
    path = std::make_shared<Node>(std::move(parent));
  }
  root = join(root, path);
}

void VectorClock::join(const VectorClock &other) {
  root = join(root, other.root);
}

VectorClock::Tree VectorClock::join(const Tree &first, const Tree &second) {
  if (!first || !second || first == second)
    return first ? first : second;
  Node joined = {std::max(first->time, second->time)};
  for (unsigned digit = 0; digit < radix; ++digit)
    joined.children[digit] =
        join(first->children[digit], second->children[digit]);
  if (joined == *second)
    return second;
  return joined == *first ? first : std::make_shared<Node>(std::move(joined));
}
