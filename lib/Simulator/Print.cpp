//===- Print.cpp - CUDA's vprintf -----------------------------------------===//

#include "Print.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MathExtras.h"

#include <cstdio>
#include <cstring>

using namespace kernelopt;
using llvm::StringRef;

namespace {

struct Formatter {
  /// Formats the next argument, which is a `T`.
  template <typename T>
  void append(const std::string &conversion) {
    offset = llvm::alignTo(offset, sizeof(T));
    T value;
    std::memcpy(static_cast<void *>(&value), arguments + offset, sizeof(T));
    offset += sizeof(T);
    int length = std::snprintf(nullptr, 0, conversion.c_str(), value);
    if (length <= 0)
      return;
    size_t end = text.size();
    text.resize(end + length);
    std::snprintf(text.data() + end, length + 1, conversion.c_str(), value);
  }

  /// Takes one conversion from the front of `format`, which begins with '%'.
  void convert(StringRef &format) {
    StringRef rest = format.drop_front().ltrim("#0- +").ltrim("0123456789");
    if (rest.consume_front("."))
      rest = rest.ltrim("0123456789");
    std::string options = format.drop_back(rest.size()).str();
    bool isLong = rest.consume_front("ll") || rest.consume_front("l");
    bool isShort = !isLong && rest.consume_front("h");
    char letter = rest.empty() ? '\0' : rest.front();

    if (StringRef("diouxX").contains(letter) && isLong)
      append<long long>(options + "ll" + letter);
    else if (StringRef("diouxX").contains(letter))
      append<int>(options + (isShort ? "h" : "") + letter);
    else if (StringRef("aAeEfFgG").contains(letter))
      append<double>(options + letter);
    else if (letter == 'c')
      append<int>(options + letter);
    else if (letter == 's' || letter == 'p')
      append<const char *>(options + letter);
    else if (letter == '%')
      text += '%';
    else
      text += format.drop_back(rest.substr(1).size());
    format = rest.substr(1);
  }

  const char *arguments;
  size_t offset = 0;
  std::string text = {};
};

} // namespace

std::string sim::formatPacked(const char *format, const char *arguments) {
  Formatter formatter{arguments};
  for (StringRef rest = format; !rest.empty();) {
    StringRef plain = rest.substr(0, rest.find('%'));
    formatter.text += plain;
    rest = rest.drop_front(plain.size());
    if (!rest.empty())
      formatter.convert(rest);
  }
  return std::move(formatter.text);
}

int sim::print(const char *format, const char *arguments) {
  std::string text = formatPacked(format, arguments);
  std::fwrite(text.data(), 1, text.size(), stdout);
  return 0;
}
