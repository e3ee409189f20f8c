//===- Server.h - Compiling in another process ----------------------------===//
//
// The C API compiles in kernelopt-server, a program that lies beside the
// library. So no crash, damaged heap or leak of a compile reaches the host, an
// interrupt stops it at once, and the host never loads Z3 and the C++ runtime
// that Z3 needs.
//
// A server does one compile at a time, and is kept for the next. The host sends
// a request. The server sends its build id, and then the reply, which ends in
// the message of a crash or in an empty string.
//
//===----------------------------------------------------------------------===//

#ifndef KERNEL_LIB_CAPI_SERVER_H
#define KERNEL_LIB_CAPI_SERVER_H

#include "kernel/Runtime/Error.h"

#include <vector>

namespace kernelopt {

/// A request or a reply.
using Packet = std::vector<std::string>;

/// Has a server answer `request`. It is an internal error if the server dies,
/// and an interrupt kills it.
Result<Packet> askServer(const Packet &request);

/// The life of a server. It ends with its host, after a while without work, or
/// once it has reported a crash of `answer`.
[[noreturn]] void serve(Packet (*answer)(const Packet &));

} // namespace kernelopt

#endif // KERNEL_LIB_CAPI_SERVER_H
