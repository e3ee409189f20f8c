//===- Channel.h - Packets between a host and its server ------------------===//

#ifndef KERNEL_LIB_CAPI_CHANNEL_H
#define KERNEL_LIB_CAPI_CHANNEL_H

#include "Server.h"

namespace kernelopt {

/// One end of a socket, which it does not own. Both functions wait in short
/// steps, and fail at an interrupt or if the other end is gone.
struct Channel {
  Status send(const Packet &packet) const;
  Result<Packet> receive() const;
  /// Whether there is something to read within that time, or the end.
  bool awaitInput(int milliseconds) const;

  int socket = -1;
};

} // namespace kernelopt

#endif // KERNEL_LIB_CAPI_CHANNEL_H
