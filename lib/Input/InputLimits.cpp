//===- InputLimits.cpp - The limits that MLIR's readers do not have -------===//

#include "InputLimits.h"

#include "kernel/Dialect/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace mlir;
using namespace mlir::kernel;

/// The parser takes quadratic time in the length of a number or of a shape.
static constexpr size_t longestWord = 1024;
/// Aliases of aliases can double a file's meaning with every line.
static constexpr int64_t largestExpansion = 16 * limits::fileBytes;

static std::string tooDeep(StringRef what) {
  return (what + " more than " + Twine(limits::nesting) + " deep").str();
}

namespace {

/// How deep and how long something is once its aliases are written out.
struct Extent {
  int64_t depth = 0, bytes = 0;
};

/// Follows MLIR's lexer just far enough to see brackets, aliases, ops and
/// the operators of affine expressions.
class TextScanner {
public:
  explicit TextScanner(StringRef text) : text(text) {}

  std::optional<Excess> scan() {
    while (position < text.size()) {
      size_t start = position;
      if (std::string excess = scanToken(); !excess.empty())
        return Excess{start, excess};
    }
    return std::nullopt;
  }

private:
  static bool isWord(char c) {
    return llvm::isAlnum(c) || c == '_' || c == '$' || c == '.';
  }

  char peek() const { return position < text.size() ? text[position] : '\0'; }

  void skipBlanks() {
    while (position < text.size()) {
      if (text.substr(position).starts_with("//"))
        position = std::min(text.find_first_of("\n\r", position), text.size());
      else if (llvm::isSpace(peek()) || peek() == '\0')
        ++position;
      else
        return;
    }
  }

  void skipString() {
    while (position < text.size() && peek() != '"' && peek() != '\n')
      position += peek() == '\\' ? 2 : 1;
    ++position;
  }

  std::string scanToken() {
    skipBlanks();
    if (position >= text.size())
      return "";
    size_t start = position;
    char c = text[position++];
    char before = std::exchange(previous, c);
    // At the top level, these can only be part of an op.
    if (brackets.empty() &&
        (c == '%' || c == '@' || (c == '{' && before != '=') ||
         (c == '(' && before == '"')))
      endAlias();

    std::string excess;
    if (c == '"')
      skipString();
    else if (c == '#' || c == '!')
      excess = scanAlias(start);
    else if (isWord(c))
      excess = scanWord(start);
    else
      excess = scanPunctuation(c);
    current.bytes += int64_t(position - start);
    if (namesOp(text.slice(start, position), before) && ++ops > limits::ops)
      return "there are more than " + std::to_string(limits::ops) +
             " ops; use a loop, or several files";
    return excess;
  }

  /// It may miss an op, which is then counted once the file is parsed.
  bool namesOp(StringRef token, char before) {
    if (!StringRef(brackets).ends_with("}") || !token.contains('.') ||
        StringRef("%@^").contains(before))
      return false;
    skipBlanks();
    if (token.front() == '"')
      return peek() == '(';
    // Attributes have such names too.
    return llvm::isAlpha(token.front()) && !StringRef("=,}").contains(peek());
  }

  std::string scanWord(size_t start) {
    while (isWord(peek()) || peek() == '?')
      ++position;
    StringRef word = text.slice(start, position);
    if (word.size() > longestWord &&
        (!brackets.empty() || llvm::isDigit(word.front())))
      return "a name, number or shape is longer than " +
             std::to_string(longestWord) + " characters";
    if (!affineDepth && (word == "affine_map" || word == "affine_set")) {
      affineDepth = brackets.size() + 1;
      operators = 0;
    }
    return word.ends_with("div") || word.ends_with("mod") ? countOperator()
                                                          : "";
  }

  std::string scanPunctuation(char c) {
    if ((c == '-' && peek() == '>') || ((c == '<' || c == '>') && affineDepth &&
                                        brackets.size() > affineDepth)) {
      position += c == '-';
      return "";
    }
    if (size_t kind = StringRef("([{<").find(c); kind != StringRef::npos) {
      brackets.push_back(")]}>"[kind]);
      return reach(int64_t(brackets.size())) ? ""
                                             : tooDeep("brackets are nested");
    }
    if (!brackets.empty() && c == brackets.back()) {
      brackets.pop_back();
      if (brackets.size() < affineDepth)
        affineDepth = 0;
    }
    return c == '+' || c == '-' || c == '*' ? countOperator() : "";
  }

  std::string countOperator() {
    if (affineDepth && ++operators > limits::nesting)
      return "an affine map has more than " + std::to_string(limits::nesting) +
             " operators";
    return "";
  }

  std::string scanAlias(size_t start) {
    while (isWord(peek()) || peek() == '-')
      ++position;
    StringRef name = text.slice(start, position);
    skipBlanks();
    if (brackets.empty() && peek() == '=') {
      endAlias();
      aliasBeingDefined = name;
      return "";
    }
    Extent used = aliases.lookup(name);
    current.bytes += used.bytes;
    expansion += used.bytes;
    if (expansion > largestExpansion)
      return "aliases expand to more than " +
             std::to_string(largestExpansion >> 20) + " MiB";
    return reach(int64_t(brackets.size()) + used.depth)
               ? ""
               : tooDeep("aliases are nested");
  }

  bool reach(int64_t depth) {
    current.depth = std::max(current.depth, depth);
    return depth <= limits::nesting;
  }

  void endAlias() {
    if (!aliasBeingDefined.empty())
      aliases[std::exchange(aliasBeingDefined, "")] = current;
    current = {};
  }

  StringRef text;
  size_t position = 0;
  /// The first character of the last token.
  char previous = '\0';
  /// The closing bracket of each that is open.
  std::string brackets;
  int64_t ops = 0;

  /// The number of open brackets just inside an affine map; 0 outside one.
  size_t affineDepth = 0;
  int64_t operators = 0;

  llvm::StringMap<Extent> aliases;
  StringRef aliasBeingDefined;
  Extent current;
  int64_t expansion = 0;
};

/// Reads the framing of MLIR's bytecode. Past the end it gives zeros, and
/// leaves the complaint to the real reader.
struct BytecodeCursor {
  StringRef rest;

  StringRef take(uint64_t bytes) {
    StringRef taken = rest.take_front(bytes);
    rest = rest.substr(taken.size());
    return taken;
  }

  uint64_t readFixed(unsigned bytes) {
    uint64_t value = 0;
    for (char byte : llvm::reverse(take(bytes)))
      value = value << 8 | uint8_t(byte);
    return value;
  }

  /// The trailing zeros of the first byte count the bytes that follow.
  uint64_t readNumber() {
    uint64_t first = readFixed(1);
    if (first == 0)
      return readFixed(8);
    unsigned more = llvm::countr_zero(first);
    return (readFixed(more) << 8 | first) >> (more + 1);
  }
};

/// Measures attributes and types, each once, with a stack of its own.
class AttributeMeter {
public:
  using Node = llvm::PointerUnion<Attribute, Type>;

  Extent measure(Node root) {
    SmallVector<Node> pending = {root};
    while (!pending.empty()) {
      Node node = pending.back();
      size_t waiting = pending.size();
      Extent extent = {1, 1};
      auto visit = [&](Node child) {
        auto known = extents.find(child);
        if (known == extents.end())
          return pending.push_back(child);
        extent.depth = std::max(extent.depth, known->second.depth + 1);
        extent.bytes =
            std::min(extent.bytes + known->second.bytes, largestExpansion + 1);
      };
      if (extents.contains(node)) {
        pending.pop_back();
        continue;
      }
      // A mutable type may hold itself.
      if (auto attribute = dyn_cast<Attribute>(node))
        attribute.walkImmediateSubElements(visit, visit);
      else if (auto type = cast<Type>(node);
               !type.hasTrait<TypeTrait::IsMutable>())
        type.walkImmediateSubElements(visit, visit);
      if (pending.size() == waiting)
        extents[node] = extent;
    }
    return extents[root];
  }

private:
  DenseMap<Node, Extent> extents;
};

} // namespace

std::optional<Excess> mlir::kernel::findExcessInText(StringRef text) {
  return TextScanner(text).scan();
}

std::optional<Excess> mlir::kernel::findExcessInBytecode(StringRef bytecode) {
  constexpr uint64_t entriesSection = 2, sizesSection = 3, isAligned = 0x80;
  BytecodeCursor file = {bytecode.substr(/*the magic number*/ 4)}, entries,
                 sizes;
  file.readNumber();
  file.rest = file.rest.split('\0').second;
  while (!file.rest.empty()) {
    uint64_t kind = file.readFixed(1), length = file.readNumber();
    if (kind & isAligned) {
      uint64_t alignment = file.readNumber();
      file.take(-(bytecode.size() - file.rest.size()) & (alignment - 1));
    }
    StringRef section = file.take(length);
    if ((kind & ~isAligned) == entriesSection)
      entries = {section};
    if ((kind & ~isAligned) == sizesSection)
      sizes = {section};
  }

  // Two counts; then, for each dialect, its number and its entries' sizes.
  sizes.readNumber();
  sizes.readNumber();
  while (!sizes.rest.empty()) {
    sizes.readNumber();
    for (uint64_t left = sizes.readNumber(); left > 0 && !sizes.rest.empty();
         --left) {
      uint64_t sizeAndIsBinary = sizes.readNumber();
      StringRef entry = entries.take(sizeAndIsBinary >> 1);
      if (sizeAndIsBinary & 1)
        continue;
      if (std::optional<Excess> excess = findExcessInText(entry))
        return excess;
    }
  }
  return std::nullopt;
}

std::optional<Excess> mlir::kernel::findExcessInModule(Operation *module) {
  AttributeMeter meter;
  Extent total;
  auto add = [&](AttributeMeter::Node node) {
    Extent extent = meter.measure(node);
    total = {std::max(total.depth, extent.depth), total.bytes + extent.bytes};
  };
  SmallVector<std::pair<Operation *, int64_t>> pending = {{module, 0}};
  while (!pending.empty()) {
    auto [op, depth] = pending.pop_back_val();
    if (depth > limits::nesting)
      return Excess{0, tooDeep("regions are nested")};
    add(Attribute(op->getLoc()));
    add(op->getAttrDictionary());
    llvm::for_each(op->getResultTypes(), add);
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        for (BlockArgument argument : block.getArguments()) {
          add(argument.getType());
          add(Attribute(argument.getLoc()));
        }
        for (Operation &child : block)
          pending.emplace_back(&child, depth + 1);
      }
    }
  }
  if (total.depth > limits::nesting)
    return Excess{0, tooDeep("attributes or types are nested")};
  if (total.bytes > largestExpansion)
    return Excess{0, "attributes and types are too large to write out"};
  return std::nullopt;
}
