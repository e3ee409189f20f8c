//===- Listing.h - The source lines that a page of HTML links to ----------===//

#ifndef KERNEL_LIB_REPORT_LISTING_H
#define KERNEL_LIB_REPORT_LISTING_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/raw_ostream.h"

#include <deque>
#include <set>
#include <vector>

namespace mlir::kernel {

/// `text` as HTML that shows it, in an element or in a quoted attribute.
std::string escapeHTML(llvm::StringRef text);

/// A place is "file:line:column", as the report has it, or empty if unknown.
class Listing {
public:
  /// Any file but this one is read from the disk.
  Listing(llvm::StringRef name, llvm::StringRef contents);

  /// "file:line" as HTML, which is a link if the line could be read.
  std::string link(llvm::StringRef place);
  /// The line's text as HTML, without its indentation.
  std::string quote(llvm::StringRef place);
  /// Every line that has been linked to, and those around it.
  void write(llvm::raw_ostream &html) const;

private:
  struct File {
    File(llvm::StringRef name, llvm::StringRef contents);

    std::string name;
    std::vector<std::string> lines;
    /// Counted from 1.
    std::set<size_t> linked;
  };
  struct Line {
    size_t file, number;
  };

  Line find(llvm::StringRef place);
  bool exists(Line line) const {
    return line.number >= 1 && line.number <= files[line.file].lines.size();
  }

  std::deque<File> files;
};

} // namespace mlir::kernel

#endif // KERNEL_LIB_REPORT_LISTING_H
