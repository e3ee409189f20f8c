//===- Channel.cpp - Packets between a host and its server ----------------===//

#include "Channel.h"

#include "kernel/Runtime/Interrupt.h"

#include <cerrno>
#include <poll.h>
#include <span>
#include <sys/socket.h>

using namespace kernelopt;

/// Sends all of `bytes` if `event` is POLLOUT, and receives them if POLLIN.
static Status transfer(int socket, short event, std::span<char> bytes) {
  constexpr int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
  while (!bytes.empty()) {
    ssize_t count = event == POLLOUT
                        ? send(socket, bytes.data(), bytes.size(), flags)
                        : recv(socket, bytes.data(), bytes.size(), flags);
    if (count > 0) {
      bytes = bytes.subspan(count);
      continue;
    }
    if (count == 0 || (errno != EAGAIN && errno != EINTR))
      return makeError(ErrorKind::Input, "the other process is gone");
    pollfd waited = {socket, event, 0};
    poll(&waited, 1, interruptMilliseconds);
    if (Status status = checkInterrupt(); status.failed())
      return status;
  }
  return {};
}

// A packet is the number of its strings, and then each with its length.

Status Channel::send(const Packet &packet) const {
  std::string bytes;
  auto addSize = [&](size_t size) {
    bytes.append(reinterpret_cast<const char *>(&size), sizeof size);
  };
  addSize(packet.size());
  for (const std::string &part : packet) {
    addSize(part.size());
    bytes += part;
  }
  return transfer(socket, POLLOUT, bytes);
}

Result<Packet> Channel::receive() const {
  Status status;
  auto read = [&](std::span<char> bytes) {
    if (!status.failed())
      status = transfer(socket, POLLIN, bytes);
  };
  auto readSize = [&] {
    size_t size = 0;
    read({reinterpret_cast<char *>(&size), sizeof size});
    return status.failed() ? 0 : size;
  };
  Packet packet(readSize());
  for (std::string &part : packet) {
    part.resize(readSize());
    read(part);
  }
  if (status.failed())
    return std::move(status.getError());
  return packet;
}

bool Channel::awaitInput(int milliseconds) const {
  pollfd waited = {socket, POLLIN, 0};
  return poll(&waited, 1, milliseconds) != 0;
}
