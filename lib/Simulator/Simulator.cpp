//===- Simulator.cpp - A device on the CPU that is also a sanitizer -------===//

#include "kernel/Simulator/Simulator.h"

#include "Instrument.h"
#include "Launch.h"
#include "kernel/Audit/Audit.h"
#include "kernel/Input/Context.h"
#include "kernel/Input/Messages.h"
#include "kernel/Isolation/Isolation.h"
#include "kernel/Runtime/LaunchChecks.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

using namespace kernelopt;
using namespace kernelopt::sim;
using mlir::kernel::Audit;

static void *toPointer(Address address) {
  return reinterpret_cast<void *>(address);
}

namespace {

class SimulatedKernel : public Kernel {
public:
  SimulatedKernel(Device &device, const KernelDescription &description,
                  Sites sites, HostCode code, StackPool &pool,
                  std::unique_ptr<Audit> audit)
      : Kernel(device, description), sites(std::move(sites)),
        code(std::move(code)), pool(pool), audit(std::move(audit)) {}

  Status takeWarning() override {
    std::scoped_lock lock(warningMutex);
    return std::move(warning);
  }

protected:
  Status run(const Grid &grid, std::span<uint64_t> parameters,
             Stream) override {
    if (audit)
      if (Status status = audit->run(grid, parameters); status.failed())
        return status;
    const KernelDescription &kernel = getDescription();
    std::unique_ptr<Stacks> stacks =
        pool.acquire(kernel.threads, code.stackBytes);
    if (!stacks)
      return makeError(ErrorKind::Device,
                       "the simulator has no memory for its threads' stacks");
    auto prepare = [&] {
      Launch launch = {kernel,
                       sites,
                       code.entry,
                       grid,
                       parameters,
                       *stacks,
                       Regions(kernel, grid, parameters, code.tables)};
      if (launch.countBlocks() > 1 &&
          (kernel.check ? !kernel.check->findsRaces : !hasWarned))
        launch.races = std::make_unique<GridRaces>(kernel, sites);
      return launch;
    };

    Launch launch = prepare();
    bool repeats = isWorthReversing(launch);
    std::vector<std::byte> before;
    if (repeats)
      before = launch.regions.save();
    Status status = runToEnd(launch, parameters);
    if (repeats && !status.failed()) {
      std::vector<std::byte> after = launch.regions.save();
      launch.regions.restore(before);
      Launch reversed = prepare();
      reversed.isReversed = true;
      Status second = runToEnd(reversed, parameters);
      launch.regions.restore(after);
      if (second.failed() && (reversed.race.failed() ||
                              second.getError().kind == ErrorKind::Interrupted))
        status = std::move(second);
    }
    pool.release(std::move(stacks));
    if (launch.race.failed() && !kernel.check) {
      std::scoped_lock lock(warningMutex);
      if (!hasWarned.exchange(true))
        warning = std::move(launch.race);
    }
    return status;
  }

private:
  /// A lock orders blocks as they happen to take it, which can hide a race. So
  /// check mode runs such a launch again, from its last block. Blocks that wait
  /// for the ones before them then take time with the square of their number.
  static bool isWorthReversing(const Launch &launch) {
    constexpr int64_t mostBlocks = 128;
    return launch.kernel.check && launch.races && launch.races->hasProtocol() &&
           !launch.kernel.prints && launch.countBlocks() <= mostBlocks;
  }

  static Status runToEnd(Launch &launch, std::span<uint64_t> parameters) {
    FaultRecord record;
    if (!launch.kernel.faultSites.empty())
      parameters.back() = reinterpret_cast<Address>(&record);
    Status status = runGrid(launch);
    std::fflush(stdout);
    if (launch.interrupt.failed())
      return std::move(launch.interrupt);
    if (record.state != FaultRecord::Complete)
      return status;

    // A failed check of the kernel's own explains whatever follows it, such as
    // blocks that wait for the one that ended. A race in a block can explain
    // any such check, and one between blocks a read that came too early.
    Error own = decodeFault(launch.kernel, record);
    bool raced = status.failed() && status.getError().tag == "race";
    if (raced && (!launch.kernel.check || !launch.race.failed() ||
                  own.tag == "uninitialized-read"))
      return status;
    return own;
  }

  Sites sites;
  HostCode code;
  StackPool &pool;
  /// Null unless the code was compiled for one.
  std::unique_ptr<Audit> audit;
  /// Outside check mode, one race is enough to stop looking.
  std::atomic<bool> hasWarned = false;
  std::mutex warningMutex;
  Status warning;
};

class Simulator : public Device {
public:
  Result<std::unique_ptr<Kernel>> load(const KernelDescription &kernel,
                                       std::string_view code) override {
    // After an interrupt the work goes on by itself, so it has its own copies.
    auto loaded = std::make_shared<Result<std::unique_ptr<Kernel>>>(nullptr);
    Status status = mlir::kernel::runIsolated(
        [this, loaded, kernel, code = std::string(code)] {
          *loaded = compile(kernel, code);
        },
        mlir::kernel::OnInterrupt::Leave);
    if (status.failed())
      return std::move(status.getError());
    return std::move(*loaded);
  }

  Result<Address> allocate(int64_t bytes, Stream) override {
    void *memory = std::aligned_alloc(workspaceAlignment,
                                      llvm::alignTo(bytes, workspaceAlignment));
    if (!memory)
      return makeError(ErrorKind::Device, "the simulator cannot allocate " +
                                              std::to_string(bytes) + " bytes");
    std::memset(memory, junk, bytes);
    return reinterpret_cast<Address>(memory);
  }

  Status release(Address address, Stream) override {
    std::free(toPointer(address));
    return {};
  }

  Status zero(Address address, int64_t bytes, Stream) override {
    std::memset(toPointer(address), 0, bytes);
    return {};
  }

  Status upload(Address to, const void *from, int64_t bytes, Stream) override {
    std::memcpy(toPointer(to), from, bytes);
    return {};
  }

  Status download(void *to, Address from, int64_t bytes, Stream) override {
    std::memcpy(to, toPointer(from), bytes);
    return {};
  }

private:
  Result<std::unique_ptr<Kernel>> compile(const KernelDescription &kernel,
                                          std::string_view code) {
    std::unique_ptr<mlir::MLIRContext> context = mlir::kernel::createContext();
    std::string reasons;
    mlir::ScopedDiagnosticHandler handler(context.get(),
                                          [&](mlir::Diagnostic &diagnostic) {
                                            reasons += ": " + diagnostic.str();
                                          });
    mlir::OwningOpRef<mlir::ModuleOp> module =
        mlir::kernel::readLowered(code, *context);
    if (!module)
      return makeError(ErrorKind::Input,
                       "this is not code for the simulator" + reasons);
    Result<std::unique_ptr<Audit>> audit = Audit::load(*module, kernel);
    if (audit.failed())
      return std::move(audit.getError());
    Result<Sites> sites =
        instrument(*module, kernel.entry, kernel.parameters.size());
    if (sites.failed())
      return std::move(sites.getError());
    Result<HostCode> compiled = compileForHost(*module);
    if (compiled.failed()) {
      compiled.getError().message += reasons;
      return std::move(compiled.getError());
    }
    return std::make_unique<SimulatedKernel>(*this, kernel, std::move(*sites),
                                             std::move(*compiled), pool,
                                             std::move(*audit));
  }

  StackPool pool;
};

} // namespace

std::unique_ptr<Device> kernelopt::createSimulator() {
  return std::make_unique<Simulator>();
}
