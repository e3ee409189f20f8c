//===- BuildId.cpp - The linker's hash of this library --------------------===//

#include "kernel-c/Compiler.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <link.h>

/// The linker defines it: the ELF header of the file that holds this code.
extern "C" __attribute__((visibility("hidden")))
const char elfHeader[] asm("__ehdr_start");

static std::string readBuildId() {
  const auto *header = reinterpret_cast<const ElfW(Ehdr) *>(elfHeader);
  const auto *segments =
      reinterpret_cast<const ElfW(Phdr) *>(elfHeader + header->e_phoff);
  for (const ElfW(Phdr) &segment : llvm::ArrayRef(segments, header->e_phnum)) {
    for (size_t offset = 0;
         segment.p_type == PT_NOTE && offset < segment.p_memsz;) {
      const char *start = elfHeader + segment.p_vaddr + offset;
      const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(start);
      size_t contents =
          llvm::alignTo(sizeof(*note) + note->n_namesz, segment.p_align);
      if (note->n_type == NT_GNU_BUILD_ID)
        return llvm::toHex(llvm::StringRef(start + contents, note->n_descsz),
                           /*LowerCase=*/true);
      offset += llvm::alignTo(contents + note->n_descsz, segment.p_align);
    }
  }
  return "";
}

const char *kernelGetBuildId() {
  static const std::string id = readBuildId();
  return id.c_str();
}
