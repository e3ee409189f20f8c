//===- Error.h - Failures as values ---------------------------------------===//

#ifndef KERNEL_RUNTIME_ERROR_H
#define KERNEL_RUNTIME_ERROR_H

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

namespace kernelopt {

enum class ErrorKind {
  /// A file, flag or program that cannot be used, or that does not compile.
  Input,
  /// The launcher refused the arguments or the grid. Nothing ran.
  Launch,
  /// A launch broke an `{optimistic}` require, and needs the guarded kernel.
  NeedsGuards,
  /// A kernel failed a check while it ran.
  Fault,
  /// There is no such device, or its driver failed.
  Device,
  /// The host asked the call to stop; see Interrupt.h.
  Interrupted,
};

/// A place in a source file. Line 0 means that it is unknown.
struct SourceLocation {
  std::string file;
  unsigned line = 0, column = 0;

  /// "file:line:column: ", or nothing if the place is unknown.
  std::string getPrefix() const;
};

struct Error {
  ErrorKind kind;
  /// What to show a person: one line, then any notes on lines of their own.
  std::string message;
  /// The stable tag without its brackets, if there is one: "out-of-bounds".
  std::string tag = {};
  /// The line of the kernel that is concerned.
  SourceLocation location = {};
  /// The block that faulted.
  std::array<uint32_t, 3> block = {};
};

/// An error whose message reads "file:line:column: error: `text` [tag]".
[[gnu::cold]] Error makeError(ErrorKind kind, const std::string &text,
                              const SourceLocation &location = {},
                              const std::string &tag = {});

/// Success, which costs nothing, or an error.
class [[nodiscard]] Status {
public:
  Status() = default;
  Status(Error error) : error(std::make_unique<Error>(std::move(error))) {}

  bool failed() const { return error != nullptr; }
  Error &getError() const { return *error; }

private:
  std::unique_ptr<Error> error;
};

/// A value or an error.
template <typename T>
class [[nodiscard]] Result {
public:
  template <typename U>
    requires std::is_convertible_v<U &&, T>
  Result(U &&value) : state(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : state(std::in_place_index<1>, std::move(error)) {}

  bool failed() const { return state.index() == 1; }
  Error &getError() { return *std::get_if<1>(&state); }
  T &operator*() { return *std::get_if<0>(&state); }
  T *operator->() { return std::get_if<0>(&state); }

private:
  std::variant<T, Error> state;
};

} // namespace kernelopt

#endif // KERNEL_RUNTIME_ERROR_H
