//===- Lowered.cpp - Running handwritten lowered code ---------------------===//

#include "Lowered.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

using namespace kernelopt;
using namespace kernelopt::test;

using llvm::formatv;
using llvm::StringRef;

constexpr StringRef prologue = R"(
llvm.mlir.global external @kernel_shared_memory() {addr_space = 3 : i32}
    : !llvm.array<0 x i8>
llvm.func @test(%g: !llvm.ptr<1>) attributes {nvvm.kernel} {
  %tid = nvvm.read.ptx.sreg.tid.x : i32
  %pid = nvvm.read.ptx.sreg.ctaid.x : i32
  %blocks = nvvm.read.ptx.sreg.nctaid.x : i32
  %all = llvm.mlir.constant(-1 : i32) : i32
  %s = llvm.mlir.addressof @kernel_shared_memory : !llvm.ptr<3>
  %global_bytes = llvm.mlir.constant(1024 : i64) : i64
  %shared_bytes = llvm.mlir.constant(512 : i64) : i64
  ptx.begin_buffer "g" %g, %global_bytes {buffer = 0 : i32} : !llvm.ptr<1>
  ptx.begin_buffer "s" %s, %shared_bytes {buffer = 1 : i32} : !llvm.ptr<3>
)";

/// Spells out the shorthands, and gives each op the number of its line.
static std::string expand(StringRef line, size_t number) {
  static const llvm::Regex shorthand(
      R"(^(%[a-z_]+ = )?(at|byte|load|store) %([gs])\[([^]]+)\](, %[a-z0-9_]+)?( \{(.*)\})?$)");
  std::string location = formatv(" loc(\"test.mlir\":{0}:1)\n", number);
  llvm::SmallVector<StringRef> parts;
  if (!shorthand.match(line, &parts))
    return line.str() + (line.empty() || line.back() == ':' ? "\n" : location);

  StringRef result = parts[1], verb = parts[2], attributes = parts[7];
  bool shared = parts[3] == "s";
  StringRef type = shared ? "!llvm.ptr<3>" : "!llvm.ptr<1>";
  std::string address =
      formatv("llvm.getelementptr %{0}[{1}] : ({2}, i32) -> {2}, {3}\n",
              parts[3], parts[4], type, verb == "byte" ? "i8" : "i32");
  if (verb == "at" || verb == "byte")
    return result.str() + address;

  std::string text = formatv("%at{0} = {1}", number, address);
  std::string buffer = formatv("buffer = {0} : i32{1}{2}", shared ? 1 : 0,
                               attributes.empty() ? "" : ", ", attributes);
  if (verb == "load")
    return formatv("{0}{1}ptx.load normal %at{2} {{{3}} : {4} -> i32{5}", text,
                   result, number, buffer, type, location);
  if (!attributes.contains("interleave"))
    buffer += ", interleave = 0 : i32";
  return formatv(
      "{0}ptx.begin_write\nptx.store normal %at{1}{2} {{{3}} : {4}, i32{5}",
      text, number, parts[5], buffer, type, location);
}

Result<std::unique_ptr<Kernel>> test::load(Device &device,
                                           const Lowered &kernel) {
  std::string code = kernel.preamble + prologue.str();
  for (int number = 0; number < 256; ++number)
    if (StringRef(kernel.body).contains(formatv("%c{0}", number).str()))
      code += formatv("%c{0} = llvm.mlir.constant({0} : i32) : i32\n", number);
  size_t number = 0;
  for (StringRef line : llvm::split(StringRef(kernel.body).trim(), '\n'))
    code += expand(line.trim(), ++number);
  code += "llvm.return\n}\n";

  KernelDescription description;
  description.name = description.entry = "test";
  description.threads = kernel.threads;
  description.sharedBytes = 512;
  ArgumentDescription &argument = description.arguments.emplace_back();
  argument.name = "g";
  argument.isBuffer = true;
  argument.extents = {Lowered::words};
  argument.written = kernel.written;
  description.parameters = {{ParameterDescription::Kind::Address}};
  return device.load(description, code);
}

Outcome test::launch(Kernel &kernel, int64_t blocks) {
  Outcome outcome;
  outcome.memory.resize(Lowered::words);
  const std::array<int64_t, 1> extents = {Lowered::words}, strides = {1};
  const std::array<Argument, 1> arguments = {
      {{ElementType::I32, /*isBuffer=*/true,
        reinterpret_cast<Address>(outcome.memory.data()), extents, strides}}};
  if (Status status = kernel.launch({blocks, 1, 1}, arguments);
      status.failed()) {
    outcome.tag = status.getError().tag;
    outcome.message = status.getError().message;
  }
  return outcome;
}

Outcome test::run(const Lowered &kernel) {
  static const std::unique_ptr<Device> device = createSimulator();
  Result<std::unique_ptr<Kernel>> loaded = load(*device, kernel);
  if (loaded.failed())
    return {loaded.getError().tag, loaded.getError().message,
            std::vector<int32_t>(Lowered::words)};
  return launch(**loaded, kernel.blocks);
}
