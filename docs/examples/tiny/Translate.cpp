//===- Translate.cpp - From Tiny to the kernel dialect --------------------===//
//
// One pass: each rule of the grammar writes its ops as it is parsed. Nothing
// here knows of threads, barriers or bounds.
//
//===----------------------------------------------------------------------===//

#include "Translate.h"

#include <cctype>
#include <charconv>
#include <cstdint>
#include <map>
#include <vector>

using std::string;
using std::to_string;

namespace {

struct Token {
  /// Empty at the end of the file.
  string text;
  unsigned line, column;
};

bool isWordPart(unsigned char c) { return std::isalnum(c) || c == '_'; }

std::vector<Token> tokenize(const string &source) {
  std::vector<Token> tokens;
  unsigned line = 1;
  size_t lineStart = 0;
  for (size_t start = 0, end = 0; start < source.size(); start = end) {
    unsigned char first = source[start];
    end = start + 1;
    if (first == '\n') {
      ++line;
      lineStart = end;
    } else if (first == '#') {
      end = source.find('\n', start);
    } else if (!std::isspace(first)) {
      while (isWordPart(first) && isWordPart(source[end]))
        ++end;
      end +=
          (first == '<' || first == '=' || first == '+') && source[end] == '=';
      tokens.push_back({source.substr(start, end - start), line,
                        unsigned(start - lineStart + 1)});
    }
  }
  tokens.push_back({"", line, unsigned(source.size() - lineStart + 1)});
  return tokens;
}

/// As a string literal of MLIR's.
string quote(const string &text) {
  const char *digits = "0123456789ABCDEF";
  string quoted;
  for (unsigned char c : text)
    quoted += c < ' ' || c == '"' || c == '\\'
                  ? string{'\\', digits[c / 16], digits[c % 16]}
                  : string(1, char(c));
  return '"' + quoted + '"';
}

const string scalar = "i32", tile = "tensor<128xi32>",
             parameter = "memref<?xi32>";

struct Value {
  bool isArray() const { return type == parameter || type.starts_with('!'); }

  string name, type;
};

class Translator {
public:
  Translator(const string &source, const string &file)
      : tokens(tokenize(source)), file(quote(file)) {}

  string translateKernel() {
    Token start = expect("kernel");
    out += "kernel.func @" + takeName().text + "(";
    expect("(");
    for (const char *separator = ""; !*separator || accept(",");
         separator = ", ") {
      Token name = takeName();
      const Value &array = scope.values[name.text] = makeValue(parameter);
      // Diagnostics call an argument by the name in its location.
      out += separator + array.name + ": " + parameter + " loc(" +
             quote(name.text) + "(" + locate(name) + "))";
    }
    expect(")");
    out += ") {\n";
    translateBody(scope);
    write(start, "kernel.return");
    expect("");
    return out + "} loc(" + locate(start) + ")\n";
  }

private:
  //===-- Tokens ----------------------------------------------------------===//

  [[noreturn]] static void fail(const Token &at, const string &message) {
    throw tiny::SyntaxError{at.line, at.column, message};
  }

  const Token &peek() const { return tokens[next]; }
  Token take() { return tokens[peek().text.empty() ? next : next++]; }

  bool accept(const string &text) {
    bool matches = peek().text == text;
    if (matches)
      take();
    return matches;
  }

  Token expect(const string &text) {
    if (peek().text != text)
      fail(peek(),
           text.empty() ? "expected the end" : "expected '" + text + "'");
    return take();
  }

  bool atNumber() const { return std::isdigit(uint8_t(peek().text[0])); }

  Token takeName() {
    if (!isWordPart(peek().text[0]) || atNumber())
      fail(peek(), "expected a name");
    return take();
  }

  string takeNumber() {
    Token token = take();
    int32_t number = 0;
    const char *end = token.text.data() + token.text.size();
    auto parsed = std::from_chars(token.text.data(), end, number);
    if (parsed.ec != std::errc() || parsed.ptr != end)
      fail(token, "expected a number below 2^31");
    return to_string(number);
  }

  /// The parser recurses, so brackets and braces have a limit.
  void enter(const string &bracket) {
    if (++depth > 100)
      fail(peek(), "this is nested too deeply");
    expect(bracket);
  }
  void leave(const string &bracket) {
    --depth;
    expect(bracket);
  }

  //===-- Ops -------------------------------------------------------------===//

  string locate(const Token &at) const {
    return file + ":" + to_string(at.line) + ":" + to_string(at.column);
  }

  Value makeValue(const string &type) {
    return {"%" + to_string(count++), type};
  }

  void write(const Token &at, const string &op) {
    out += "  " + op + " loc(" + locate(at) + ")\n";
  }

  /// An op that ends in its result's type.
  Value compute(const Token &at, const string &op, const string &type) {
    Value result = makeValue(type);
    write(at, result.name + " = " + op + " : " + type);
    return result;
  }

  /// An op with any other ending.
  Value define(const Token &at, const string &op, const string &type) {
    Value result = makeValue(type);
    write(at, result.name + " = " + op);
    return result;
  }

  /// The dialect never broadcasts by itself.
  Value spread(const Token &at, const Value &value) {
    return value.type == tile ? value
                              : compute(at, "kernel.splat " + value.name, tile);
  }

  Value combine(const Token &at, const string &op, Value left, Value right) {
    if (left.type != right.type) {
      left = spread(at, left);
      right = spread(at, right);
    }
    return compute(at, op + " " + left.name + ", " + right.name, left.type);
  }

  //===-- Values ----------------------------------------------------------===//

  Value lookUp(const Token &name, bool isArray) {
    auto found = scope.values.find(name.text);
    if (found == scope.values.end())
      fail(name, "'" + name.text + "' is not defined");
    if (found->second.isArray() != isArray)
      fail(name,
           "'" + name.text + (isArray ? "' is no array" : "' needs an index"));
    return found->second;
  }

  Value translateValue(int weakest = 1) {
    static const std::map<string, std::pair<int, string>> operators = {
        {"&", {1, "arith.andi"}},  {"+", {2, "arith.addi"}},
        {"-", {2, "arith.subi"}},  {"*", {3, "arith.muli"}},
        {"/", {3, "arith.divsi"}}, {"%", {3, "arith.remsi"}}};
    Value left = translateTerm();
    while (operators.contains(peek().text)) {
      auto [strength, op] = operators.at(peek().text);
      if (strength < weakest)
        break;
      Token at = take();
      left = combine(at, op, left, translateValue(strength + 1));
    }
    return left;
  }

  Value translateTerm() {
    Token at = peek();
    if (atNumber())
      return compute(at, "arith.constant " + takeNumber(), scalar);
    if (accept("lane"))
      return compute(at, "kernel.iota", tile);
    if (accept("block"))
      return define(at, "kernel.program_id x", scalar);
    if (accept("blocks"))
      return define(at, "kernel.num_programs x", scalar);
    if (at.text == "(") {
      enter("(");
      Value inner = translateValue();
      leave(")");
      return inner;
    }
    if (accept("len")) {
      expect("(");
      Value array = lookUp(takeName(), /*isArray=*/true);
      expect(")");
      if (array.type != parameter)
        fail(at, "len takes a parameter");
      return define(
          at, "kernel.dim " + array.name + ", 0 : " + parameter + " -> i32",
          scalar);
    }
    takeName();
    if (peek().text != "[")
      return lookUp(at, /*isArray=*/false);
    Value pointers = translateElement(at);
    return define(
        at, "kernel.load " + pointers.name + mask() + " : " + pointers.type,
        tile);
  }

  /// Making a pointer is always legal. It is the access that must be proved.
  Value translateElement(const Token &name) {
    Value array = lookUp(name, /*isArray=*/true);
    enter("[");
    Value index = spread(name, translateValue());
    leave("]");
    bool isGlobal = array.type == parameter;
    return define(name,
                  (isGlobal ? "kernel.global_ptr " : "kernel.local_ptr ") +
                      array.name + "[" + index.name + "] : " + array.type +
                      "[" + tile + "]",
                  isGlobal ? "tensor<128x!kernel.ptr<i32, global>>"
                           : "tensor<128x!kernel.ptr<i32, shared>>");
  }

  /// Its `type` is that of the operands.
  Value translateCondition(bool asTile) {
    static const std::map<string, string> predicates = {
        {"<", "slt"}, {"<=", "sle"}, {"==", "eq"}};
    Value left = translateValue();
    Token at = take();
    if (!predicates.contains(at.text))
      fail(at, "expected '<', '<=' or '=='");
    Value right = translateValue();
    return combine(at, "arith.cmpi " + predicates.at(at.text) + ",",
                   asTile ? spread(at, left) : left, right);
  }

  //===-- Statements ------------------------------------------------------===//

  struct Scope {
    std::map<string, Value> values;
    /// The lanes that every `where` around this place enables; empty for all.
    string mask;
  };

  string mask() const {
    return scope.mask.empty() ? "" : " mask " + scope.mask;
  }

  void translateBody(Scope inner) {
    std::swap(scope, inner);
    enter("{");
    while (peek().text != "}")
      translateStatement();
    leave("}");
    std::swap(scope, inner);
  }

  void translateStatement() {
    Token at = takeName();
    if (at.text == "where")
      return translateWhere(at);
    if (at.text == "for")
      return translateFor(at);
    if (at.text == "let") {
      Token name = takeName();
      expect("=");
      scope.values[name.text] = translateValue();
    } else if (at.text == "shared") {
      translateShared();
    } else if (at.text == "require") {
      translateRequire(at);
    } else {
      translateAssignment(at);
    }
    expect(";");
  }

  /// A branch that differs between lanes is a mask, which proofs then assume.
  void translateWhere(const Token &at) {
    Scope inner = scope;
    inner.mask = translateCondition(/*asTile=*/true).name;
    if (!scope.mask.empty())
      inner.mask = compute(at, "arith.andi " + scope.mask + ", " + inner.mask,
                           "tensor<128xi1>")
                       .name;
    translateBody(inner);
  }

  void translateFor(const Token &at) {
    Scope inner = scope;
    Value counter = inner.values[takeName().text] = makeValue(scalar);
    string header = "  scf.for " + counter.name;
    for (auto [ours, theirs] :
         {std::pair("in", " = "), {",", " to "}, {",", " step "}}) {
      expect(ours);
      Token start = peek();
      Value bound = translateValue();
      if (bound.type != scalar)
        fail(start, "a loop's bounds must be the same in every lane");
      header += theirs + bound.name;
    }
    out += header + " : i32 {\n";
    translateBody(inner);
    write(at, "}");
  }

  void translateShared() {
    Token name = takeName();
    expect("[");
    Value array = makeValue("!kernel.smem<" + takeNumber() + "xi32>");
    expect("]");
    write(name, array.name + " = kernel.local_alloc {label = " +
                    quote(name.text) + "} : " + array.type);
    scope.values[name.text] = array;
  }

  void translateRequire(const Token &at) {
    size_t first = next;
    Value condition = translateCondition(/*asTile=*/false);
    if (condition.type != scalar)
      fail(at, "a requirement must be the same in every lane");
    string message;
    for (; first < next; ++first) {
      const Token &token = tokens[first], &before = tokens[first - 1];
      bool touches = token.column == before.column + before.text.size();
      message += (touches || message.empty() ? "" : " ") + token.text;
    }
    write(at, "kernel.require " + condition.name + ", " + quote(message));
  }

  void translateAssignment(const Token &name) {
    Value pointers = translateElement(name);
    bool adds = accept("+=");
    if (!adds)
      expect("=");
    string operands = pointers.name + ", " +
                      spread(name, translateValue()).name + mask() + " : " +
                      pointers.type;
    if (adds)
      define(name, "kernel.atomic add " + operands, tile);
    else
      write(name, "kernel.store " + operands);
  }

  std::vector<Token> tokens;
  string file, out;
  Scope scope;
  size_t next = 0;
  unsigned count = 0, depth = 0;
};

} // namespace

string tiny::translate(const string &source, const string &file) {
  return Translator(source, file).translateKernel();
}
