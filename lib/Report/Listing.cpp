//===- Listing.cpp - The source lines that a page of HTML links to --------===//

#include "Listing.h"

#include "kernel/Dialect/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace mlir::kernel;

std::string mlir::kernel::escapeHTML(StringRef text) {
  std::string html;
  raw_string_ostream stream(html);
  printHTMLEscaped(json::isUTF8(text) ? text.str() : json::fixUTF8(text),
                   stream);
  return html;
}

/// Empty unless it is a plain file of a sane size: a location may name a pipe.
static std::string readSource(StringRef path) {
  sys::fs::file_status status;
  if (sys::fs::status(path, status) || !sys::fs::is_regular_file(status) ||
      status.getSize() > uint64_t(limits::fileBytes))
    return "";
  auto contents = MemoryBuffer::getFile(path);
  return contents ? (*contents)->getBuffer().str() : "";
}

Listing::File::File(StringRef name, StringRef contents) : name(name) {
  constexpr size_t longest = 240;
  if (contents.contains('\0'))
    return;
  while (!contents.empty()) {
    auto [line, rest] = contents.split('\n');
    lines.push_back(line.take_front(longest).rtrim().str() +
                    (line.size() > longest ? "…" : ""));
    contents = rest;
  }
}

Listing::Listing(StringRef name, StringRef contents) {
  files.emplace_back(name, contents);
}

Listing::Line Listing::find(StringRef place) {
  auto [name, digits] = place.rsplit(':').first.rsplit(':');
  size_t number = 0;
  if (digits.getAsInteger(10, number))
    return {0, 0};
  size_t file =
      std::ranges::find(files, name.str(), &File::name) - files.begin();
  if (file == files.size())
    files.emplace_back(name, readSource(name));
  return {file, number};
}

std::string Listing::link(StringRef place) {
  Line line = find(place);
  if (line.number == 0)
    return "";
  File &file = files[line.file];
  std::string text = escapeHTML(sys::path::filename(file.name)) + ":" +
                     std::to_string(line.number);
  if (!exists(line))
    return text;
  file.linked.insert(line.number);
  return formatv("<a href='#f{0}-{1}'>{2}</a>", line.file, line.number, text);
}

std::string Listing::quote(StringRef place) {
  Line line = find(place);
  if (!exists(line))
    return "";
  return escapeHTML(StringRef(files[line.file].lines[line.number - 1]).ltrim());
}

void Listing::write(raw_ostream &html) const {
  constexpr size_t context = 4;
  for (auto [index, file] : enumerate(files)) {
    if (file.linked.empty())
      continue;
    html << "<h2>" << escapeHTML(file.name) << "</h2>\n<div class=listing>\n";
    size_t next = 1;
    for (size_t linked : file.linked) {
      if (linked > next + context) {
        html << "<div><b>⋮</b></div>\n";
        next = linked - context;
      }
      for (; next <= std::min(linked + context, file.lines.size()); ++next)
        html << formatv("<div id=f{0}-{1}{2}><b>{1}</b>{3}</div>\n", index,
                        next, file.linked.contains(next) ? " class=linked" : "",
                        escapeHTML(file.lines[next - 1]));
    }
    html << "</div>\n";
  }
}
