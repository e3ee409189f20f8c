//===- KernelRun.cpp - Compiles a kernel and runs it ----------------------===//

#include "kernel/Tools/Tools.h"

#include "RunArguments.h"
#include "Tool.h"
#include "kernel/Audit/Audit.h"
#include "kernel/Input/Parse.h"
#include "kernel/Runtime/Cuda.h"
#include "kernel/Simulator/Simulator.h"

using namespace mlir;
using namespace mlir::kernel;
using namespace kernelopt;
namespace cl = llvm::cl;

namespace {
enum class DeviceChoice { Auto, Cuda, Simulator };

class RunTool {
public:
  explicit RunTool(const CommandLine &commandLine) : commandLine(commandLine) {}
  RunTool(const RunTool &) = delete;
  ~RunTool() {
    for (Address address : addresses)
      if (address)
        (void)device->release(address, nullptr);
  }

  Exit run() {
    for (auto phase :
         {&RunTool::readFlags, &RunTool::readSource, &RunTool::chooseDevice})
      if (Status status = (this->*phase)(); status.failed())
        return conclude(status);
    if (Exit exit = isCompiled ? conclude(readCompiled()) : compileSource();
        exit != Exit::Done)
      return exit;
    for (auto phase : {&RunTool::readArguments, &RunTool::upload,
                       &RunTool::launch, &RunTool::save})
      if (Status status = (this->*phase)(); status.failed())
        return conclude(status);
    return Exit::Done;
  }

private:
  static Error refuse(const std::string &why) {
    return makeError(ErrorKind::Input, why);
  }

  Status readFlags() {
    Result<Grid> parsed = parseGrid(gridFlag);
    if (parsed.failed())
      return parsed.getError();
    grid = *parsed;
    for (const std::string &flag : outFlags) {
      auto [number, path] = StringRef(flag).split('=');
      size_t argument = 0;
      if (number.getAsInteger(10, argument) || path.empty())
        return refuse("--out takes an argument's number and a file, as in "
                      "1=y.npy; not '" +
                      flag + "'");
      saves.emplace_back(argument, path);
    }
    return {};
  }

  Status readSource() {
    Result<Source> read = Source::read(flags.input);
    if (read.failed())
      return read.getError();
    source = std::move(*read);
    isCompiled = isGpuCode(source.contents);
    return {};
  }

  Status chooseDevice() {
    if (asIs && (choice == DeviceChoice::Cuda || isCompiled))
      return refuse(
          "--as-is skips the checks, so it runs only on the simulator");
    if (audit && (choice == DeviceChoice::Cuda || isCompiled))
      return refuse("--audit runs a kernel's source, on the simulator");
    if (check && (audit || asIs || isCompiled))
      return refuse("--check runs a kernel's source, and with no audit");
    if (isCompiled && choice == DeviceChoice::Simulator)
      return refuse(
          "the simulator runs a kernel's source, not its PTX or cubin");
    if (choice != DeviceChoice::Simulator && !asIs && !audit) {
      Result<CudaDevice *> found = CudaDevice::get(0);
      if (!found.failed()) {
        device = gpu = *found;
        return {};
      }
      if (choice == DeviceChoice::Cuda || isCompiled)
        return found.getError();
    }
    simulator = createSimulator();
    device = simulator.get();
    return {};
  }

  Status readCompiled() {
    Result<ProgramDescription> description =
        extractDescription(source.contents);
    if (description.failed())
      return description.getError();
    program.description = std::move(*description);
    program.code = source.contents;
    return {};
  }

  Exit compileSource() {
    CompileOptions options = flags.get();
    options.asIs = asIs;
    StringRef mode = std::getenv("KERNELOPT_CHECK");
    if (check || (!mode.empty() && mode != "0" && !audit && !asIs))
      options.check = {.findsRaces = gpu || mode == "gpu", .arguments = {}};
    if (gpu && !flags.architecture.getNumOccurrences())
      options.architecture = gpu->getArchitecture();
    if (gpu && options.sharedBytes == 0)
      options.sharedBytes = gpu->getSharedBytes();
    std::unique_ptr<MLIRContext> context = commandLine.createContext();
    DiagnosticPrinter printer(*context, source);
    OwningOpRef<ModuleOp> module =
        parseSource(source.contents, source.name, *context);
    if (!module)
      return Exit::BadInput;
    FailureOr<Program> compiled =
        audit ? compileForAudit(*module, options)
              : compile(*module, options,
                        gpu ? CodeKind::PTX : CodeKind::Lowered);
    if (failed(compiled))
      return Exit::BadInput;
    program = std::move(*compiled);
    return Exit::Done;
  }

  Status readArguments() {
    Result<const KernelDescription *> found =
        program.description.find(flags.kernel);
    if (found.failed()) {
      found.getError().message += flags.kernel.empty() ? " with --kernel" : "";
      return found.getError();
    }
    kernel = *found;
    if (words.size() != kernel->arguments.size()) {
      auto names = llvm::map_range(
          kernel->arguments, [](auto &argument) { return argument.name; });
      return makeError(ErrorKind::Launch,
                       "'" + kernel->name + "(" + llvm::join(names, ", ") +
                           ")' takes " +
                           std::to_string(kernel->arguments.size()) +
                           " argument(s), not " + std::to_string(words.size()));
    }
    for (const auto &[number, path] : saves)
      if (number >= words.size() || !kernel->arguments[number].isBuffer)
        return refuse("--out names argument " + std::to_string(number) +
                      ", which is not a buffer of '" + kernel->name + "'");
    for (auto [word, wanted] : llvm::zip(words, kernel->arguments)) {
      Result<HostArgument> argument = HostArgument::parse(word, wanted);
      if (argument.failed())
        return argument.getError();
      arguments.push_back(std::move(*argument));
    }
    return {};
  }

  Status upload() {
    for (auto [argument, wanted] : llvm::zip(arguments, kernel->arguments)) {
      Address &allocation = addresses.emplace_back();
      Address start = 0;
      if (int64_t bytes =
              argument.array ? int64_t(argument.array->data.size()) : 0) {
        // Exactly the array's size where possible, so that a memory checker
        // sees an access past its end.
        int64_t slack = wanted.alignment > 256 ? wanted.alignment : 0;
        Result<Address> allocated = device->allocate(bytes + slack, nullptr);
        if (allocated.failed())
          return allocated.getError();
        allocation = *allocated;
        start = llvm::alignTo(allocation, wanted.alignment);
        if (Status status = device->upload(start, argument.array->data.data(),
                                           bytes, nullptr);
            status.failed())
          return status;
      }
      onDevice.push_back(argument.get(start));
    }
    return {};
  }

  Status launch() {
    Result<std::unique_ptr<Kernel>> loaded =
        device->load(*kernel, program.code);
    if (loaded.failed())
      return loaded.getError();
    Status launched = (*loaded)->launch(grid, onDevice);
    if (Status warning = (*loaded)->takeWarning(); warning.failed())
      llvm::errs() << warning.getError().message << "\n";
    if (launched.failed())
      return launched;
    Status status = device->synchronize();
    if (status.failed())
      status.getError().kind = ErrorKind::Fault;
    return status;
  }

  Status save() {
    std::vector<Output> outputs;
    for (const auto &[number, path] : saves) {
      NpyArray &array = *arguments[number].array;
      if (!array.data.empty())
        if (Status status =
                device->download(array.data.data(), onDevice[number].bits,
                                 int64_t(array.data.size()), nullptr);
            status.failed())
          return status;
      outputs.push_back({path, writeNpy(array)});
    }
    std::fflush(stdout);
    return writeFiles(outputs);
  }

  const CommandLine &commandLine;
  CompileFlags flags;
  cl::list<std::string> words{
      cl::Positional,
      cl::desc("-- <a number or a .npy file for each argument>")};
  cl::opt<std::string> gridFlag{"grid", cl::Required,
                                cl::desc("The number of blocks"),
                                cl::value_desc("X[,Y[,Z]]")};
  cl::list<std::string> outFlags{
      "out", cl::desc("Save argument N, from 0, afterwards"),
      cl::value_desc("N=file")};
  cl::opt<DeviceChoice> choice{
      "device", cl::desc("Where the kernel runs"), cl::init(DeviceChoice::Auto),
      cl::values(clEnumValN(DeviceChoice::Auto, "auto",
                            "A GPU if there is one, else the simulator"),
                 clEnumValN(DeviceChoice::Cuda, "cuda", "The first GPU"),
                 clEnumValN(DeviceChoice::Simulator, "sim", "The simulator"))};
  cl::opt<bool> asIs{"as-is",
                     cl::desc("Simulate scheduled IR without checking it")};
  cl::opt<bool> audit{
      "audit",
      cl::desc("Simulate, and hold the compiler's beliefs to the run")};
  cl::opt<bool> check{
      "check",
      cl::desc("Fault on races between blocks, and on unwritten workspaces")};

  Grid grid = {};
  std::vector<std::pair<size_t, std::string>> saves;
  Source source;
  bool isCompiled = false;

  std::unique_ptr<Device> simulator;
  CudaDevice *gpu = nullptr;
  Device *device = nullptr;

  Program program;
  const KernelDescription *kernel = nullptr;
  std::vector<HostArgument> arguments;
  std::vector<Address> addresses;
  std::vector<Argument> onDevice;
};
} // namespace

int kernelRunMain(int argc, char **argv) {
  return runTool([&] {
    CommandLine commandLine;
    commandLine.loadPlugins(argc, argv);
    RunTool tool(commandLine);
    return commandLine.parse(argc, argv, "Compiles a kernel and runs it")
               ? tool.run()
               : Exit::BadInput;
  });
}
