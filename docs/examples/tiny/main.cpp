//===- main.cpp - Compiles a Tiny kernel, and runs it ---------------------===//
//
//   tiny FILE                    prints the MLIR
//   tiny FILE BLOCKS ARRAY...    runs it on the simulator, and prints the
//   arrays
//
// An array is numbers with commas between them: 3,1,4.
//
//===----------------------------------------------------------------------===//

#include "Translate.h"

#include "kernel-c/Compiler.h"

#include <fstream>
#include <iostream>
#include <memory>
#include <span>
#include <sstream>
#include <stdexcept>
#include <vector>

using Program = std::unique_ptr<KernelProgram, decltype(&kernelDestroyProgram)>;
using Function = std::unique_ptr<KernelFunction, decltype(&kernelUnload)>;
using Array = std::vector<int32_t>;

/// Prints a message in Tiny's own style, above the line that it is about.
static void complain(const std::string &source, KernelLocation place,
                     const std::string &message) {
  std::cerr << place.file << ":" << place.line << ":" << place.column << ": "
            << message << "\n";
  std::istringstream lines(source);
  std::string line;
  for (uint32_t number = 0; number < place.line; ++number)
    std::getline(lines, line);
  if (lines && place.line > 0 && place.column > 0)
    std::cerr << line << "\n" << std::string(place.column - 1, ' ') << "^\n";
}

/// Diagnostics are data, and their locations are those that Tiny wrote.
static Program compile(const std::string &source, const std::string &mlir) {
  KernelCompileOptions options = {};
  options.forSimulator = true;
  Program program(kernelCompile(mlir.data(), mlir.size(), &options),
                  kernelDestroyProgram);
  size_t count = 0;
  const KernelDiagnostic *first = kernelGetDiagnostics(program.get(), &count);
  for (const KernelDiagnostic &each : std::span(first, count)) {
    if (each.severity == KernelSeverityNote)
      std::cerr << "note: " << each.message << "\n";
    else
      complain(source, each.location, each.message);
  }
  return program;
}

static void check(KernelError *error) {
  if (!error)
    return;
  std::runtime_error copy(error->message);
  kernelDestroyError(error);
  throw copy;
}

/// The simulator's memory is the host's. For a GPU, see ../ahead-of-time.
static void run(const KernelProgram *program, int64_t blocks,
                std::vector<Array> &arrays) {
  size_t size = 0;
  const char *code = kernelGetArtifact(program, KernelArtifactCode, &size);
  const char *description =
      kernelGetArtifact(program, KernelArtifactDescription, nullptr);
  KernelFunction *loaded = nullptr;
  check(kernelLoad(kernelGetSimulator(), code, size, description, nullptr,
                   &loaded));
  Function function(loaded, kernelUnload);

  const int64_t stride = 1;
  std::vector<int64_t> lengths(arrays.size());
  std::vector<KernelArgument> arguments(arrays.size());
  for (size_t n = 0; n < arrays.size(); ++n) {
    lengths[n] = int64_t(arrays[n].size());
    arguments[n] = {KernelI32, 1, uintptr_t(arrays[n].data()), &lengths[n],
                    &stride};
  }
  KernelLaunch launch = {
      {blocks, 1, 1}, arguments.data(), arguments.size(), nullptr, 0, 0,
      nullptr};
  check(kernelLaunch(function.get(), &launch));
}

static int32_t parseNumber(const std::string &word) {
  std::istringstream text(word);
  int32_t number = 0;
  if (!(text >> number) || !text.eof())
    throw std::runtime_error("'" + word + "' is not an i32");
  return number;
}

static Array parseArray(const std::string &word) {
  Array array;
  std::istringstream text(word);
  for (std::string number; std::getline(text, number, ',');)
    array.push_back(parseNumber(number));
  return array;
}

int main(int argc, char **argv) {
  std::ostringstream contents;
  if (argc < 2 || !(contents << std::ifstream(argv[1]).rdbuf())) {
    std::cerr << "usage: tiny FILE [BLOCKS ARRAY...]; FILE holds one kernel\n";
    return 1;
  }
  const std::string source = contents.str();
  try {
    std::string mlir = tiny::translate(source, argv[1]);
    if (argc == 2)
      return !(std::cout << mlir << std::flush);
    Program program = compile(source, mlir);
    if (!kernelSucceeded(program.get()))
      return 1;
    std::vector<Array> arrays;
    for (int word = 3; word < argc; ++word)
      arrays.push_back(parseArray(argv[word]));
    run(program.get(), parseNumber(argv[2]), arrays);
    for (const Array &array : arrays) {
      for (size_t i = 0; i < array.size(); ++i)
        std::cout << (i ? "," : "") << array[i];
      std::cout << "\n";
    }
    return 0;
  } catch (const tiny::SyntaxError &error) {
    complain(source, {argv[1], error.line, error.column}, error.message);
  } catch (const std::runtime_error &error) {
    std::cerr << error.what() << "\n";
  }
  return 1;
}
