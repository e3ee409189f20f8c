//===- OldGlibc.cpp - What glibc 2.34 lacks -------------------------------===//
//
// LLVM's archives and the C++ runtime's call what the glibc that they were
// built on has. These definitions are private to the library, and keep it
// loadable on older systems.
//
//===----------------------------------------------------------------------===//

#include <cstdint>
#include <cstdlib>
#include <unistd.h>

extern "C" uint32_t arc4random() noexcept {
  uint32_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0)
    std::abort();
  return bits;
}
