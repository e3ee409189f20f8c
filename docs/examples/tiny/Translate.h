//===- Translate.h - From Tiny to the kernel dialect ----------------------===//
//
// Every number is an i32, and every parameter an array of them. `lane` is the
// tile 0 to 127, and whatever is computed from it is a tile too.
//
//   kernel    := "kernel" NAME "(" NAME ("," NAME)* ")" body
//   body      := "{" statement* "}"
//   statement := "let" NAME "=" value ";"
//              | "shared" NAME "[" NUMBER "]" ";"
//              | "require" condition ";"
//              | "where" condition body
//              | "for" NAME "in" value "," value "," value body
//              | NAME "[" value "]" ("=" | "+=") value ";"
//   condition := value ("<" | "<=" | "==") value
//   value     := term (("&" | "+" | "-" | "*" | "/" | "%") term)*
//   term      := NUMBER | NAME | NAME "[" value "]" | "(" value ")"
//              | "lane" | "block" | "blocks" | "len" "(" NAME ")"
//
// Operators bind as in C, and `+=` is atomic.
//
//===----------------------------------------------------------------------===//

#ifndef TINY_TRANSLATE_H
#define TINY_TRANSLATE_H

#include <string>

namespace tiny {

struct SyntaxError {
  unsigned line, column;
  std::string message;
};

/// MLIR text in which every op has its place in `file`. Throws `SyntaxError`.
std::string translate(const std::string &source, const std::string &file);

} // namespace tiny

#endif // TINY_TRANSLATE_H
