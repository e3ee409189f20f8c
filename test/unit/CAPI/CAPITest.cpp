//===- CAPITest.cpp - The C API, through the shared library ---------------===//

#include "kernel-c/Compiler.h"

#include <gtest/gtest.h>

#include <thread>

using Program = std::unique_ptr<KernelProgram, void (*)(KernelProgram *)>;

static const std::string storeAt =
    R"(kernel.func @k(%out: memref<?xi32>, %i: i32) {
  %scratch = kernel.workspace [%i : i32] : memref<?xi32>
  %p = kernel.global_ptr %out[%i] : memref<?xi32>[i32]
  kernel.store %p, %i : !kernel.ptr<i32, global>
  %q = kernel.global_ptr %scratch[%i] : memref<?xi32>[i32]
  %never = arith.cmpi slt, %i, %i : i32
  kernel.store %q, %i mask %never : !kernel.ptr<i32, global>
  kernel.return
})";

static Program compile(const std::string &source,
                       KernelCompileOptions options = {}) {
  return {kernelCompile(source.data(), source.size(), &options),
          kernelDestroyProgram};
}

static KernelCompileOptions getGuarded(bool forSimulator) {
  KernelCompileOptions options = {};
  options.guardUnproved = true;
  options.forSimulator = forSimulator;
  return options;
}

TEST(CAPI, DiagnosticsAreData) {
  KernelCompileOptions options = {};
  options.sourceName = "a.mlir";
  Program program = compile(storeAt, options);
  EXPECT_FALSE(kernelSucceeded(program.get()));
  size_t count = 0;
  const KernelDiagnostic *diagnostics =
      kernelGetDiagnostics(program.get(), &count);
  ASSERT_GE(count, 2U);
  EXPECT_EQ(diagnostics[0].severity, KernelSeverityError);
  EXPECT_STREQ(diagnostics[0].tag, "out-of-bounds");
  EXPECT_STREQ(diagnostics[0].location.file, "a.mlir");
  EXPECT_EQ(diagnostics[0].location.line, 4U);
  EXPECT_EQ(diagnostics[1].severity, KernelSeverityNote);
}

TEST(CAPI, BadInputIsOnlyAnError) {
  for (const std::string &source :
       {std::string(), std::string(100'000, '['), std::string("ML\xEFR\x0d"),
        std::string("\0\xff", 2)}) {
    Program program = compile(source);
    EXPECT_FALSE(kernelSucceeded(program.get()));
    EXPECT_STRNE(
        kernelGetArtifact(program.get(), KernelArtifactDiagnostics, nullptr),
        "");
  }
}

TEST(CAPI, ALaterHeadersOptionsAreReadUnlessANewOneIsSet) {
  struct {
    KernelCompileOptions known;
    int64_t added;
  } options = {};
  options.known.sourceName = "later.mlir";
  auto getComplaint = [&] {
    KernelProgram *program =
        kernelCompileSized("?", 1, &options.known, sizeof options);
    const KernelDiagnostic *first = kernelGetDiagnostic(program, 0);
    std::string text = std::string(first->location.file) + first->message;
    EXPECT_EQ(kernelGetDiagnostic(program, 1), nullptr);
    kernelDestroyProgram(program);
    return text;
  };
  EXPECT_TRUE(getComplaint().starts_with("later.mlir"));
  options.added = 1;
  EXPECT_EQ(getComplaint(),
            "'options' sets a field that this older library lacks");
}

TEST(CAPI, ThreadsCompileAlike) {
  std::array<std::string, 4> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::string &result : results)
      threads.emplace_back([&] {
        result = kernelGetArtifact(compile(storeAt, getGuarded(false)).get(),
                                   KernelArtifactCode, nullptr);
      });
  }
  EXPECT_NE(results[0].find(".entry k("), std::string::npos);
  for (const std::string &result : results)
    EXPECT_EQ(result, results[0]);
}

TEST(CAPI, LaunchesRefusalsAndFaults) {
  Program program = compile(storeAt, getGuarded(true));
  size_t size = 0;
  const char *code =
      kernelGetArtifact(program.get(), KernelArtifactCode, &size);
  KernelFunction *function = nullptr;
  ASSERT_EQ(kernelLoad(kernelGetSimulator(), code, size,
                       kernelGetArtifact(program.get(),
                                         KernelArtifactDescription, nullptr),
                       nullptr, &function),
            nullptr);

  int32_t out[64] = {};
  const int64_t extent = 64, stride = 1;
  KernelArgument arguments[] = {
      {KernelI32, 1, uintptr_t(out), &extent, &stride},
      {KernelI32, KernelScalar, 40, nullptr, nullptr}};
  KernelLaunch launch = {{1, 1, 1}, arguments, 2, nullptr, 0, 0, nullptr};
  int64_t bytes = 0;
  EXPECT_EQ(kernelGetWorkspaceBytes(function, &launch, &bytes), nullptr);
  EXPECT_EQ(bytes, 256);
  EXPECT_EQ(kernelLaunch(function, &launch), nullptr);
  EXPECT_EQ(out[40], 40);

  auto expectError = [&](KernelErrorKind kind, const char *tag) {
    KernelError *error = kernelLaunch(function, &launch);
    ASSERT_NE(error, nullptr);
    EXPECT_EQ(error->kind, kind);
    EXPECT_STREQ(error->tag, tag);
    kernelDestroyError(error);
  };
  arguments[1].bits = 64;
  expectError(KernelErrorFault, "out-of-bounds");
  arguments[0].strides = nullptr;
  expectError(KernelErrorLaunch, "");
  kernelUnload(function);
}

/// The message of an error, which it destroys; empty for success.
static std::string take(KernelError *error) {
  std::string message = error ? error->message : "";
  kernelDestroyError(error);
  return message;
}

/// Loads all but the last `missing` bytes of the code for `storeAt`.
static KernelError *loadStoreAt(KernelFunction **function, size_t missing = 0) {
  Program program = compile(storeAt, getGuarded(true));
  size_t size = 0;
  const char *code =
      kernelGetArtifact(program.get(), KernelArtifactCode, &size);
  return kernelLoad(
      kernelGetSimulator(), code, size - missing,
      kernelGetArtifact(program.get(), KernelArtifactDescription, nullptr),
      nullptr, function);
}

TEST(CAPI, ANullIsOnlyAnError) {
  Program program = {kernelCompile(nullptr, 8, nullptr), kernelDestroyProgram};
  EXPECT_FALSE(kernelSucceeded(program.get()));
  EXPECT_FALSE(kernelSucceeded(nullptr));
  size_t count = 1;
  kernelGetDiagnostics(nullptr, &count);
  EXPECT_EQ(count, 0U);
  EXPECT_STREQ(kernelGetArtifact(nullptr, KernelArtifactCode, nullptr), "");
  EXPECT_EQ(kernelGetArchitecture(nullptr), nullptr);
  kernelDestroyProgram(nullptr);
  kernelUnload(nullptr);

  KernelDevice *device = kernelGetSimulator();
  KernelFunction *function = nullptr, *other = nullptr;
  ASSERT_EQ(take(loadStoreAt(&function)), "");
  KernelLaunch launch = {{1, 1, 1}, nullptr, 2, nullptr, 0, 0, nullptr};
  EXPECT_EQ(take(kernelLaunch(function, &launch)),
            "error: the launch has no array of 2 arguments");
  uint64_t address = 0;
  double seconds = 0;
  for (KernelError *error :
       {kernelGetCudaDevice(0, nullptr), kernelSynchronize(nullptr),
        kernelWait(nullptr, nullptr), kernelTakeFault(nullptr, nullptr),
        kernelAllocate(nullptr, 8, nullptr, &address),
        kernelAllocate(device, 8, nullptr, nullptr),
        kernelRelease(nullptr, 0, nullptr),
        kernelUpload(device, 0, &address, 8, nullptr),
        kernelDownload(device, nullptr, uintptr_t(&address), 8, nullptr),
        kernelLoad(nullptr, "", 0, nullptr, nullptr, &other),
        kernelLoad(device, nullptr, 8, nullptr, nullptr, &other),
        kernelLoad(device, "", 0, nullptr, nullptr, nullptr),
        kernelLaunch(nullptr, &launch), kernelLaunch(function, nullptr),
        kernelGetWorkspaceBytes(function, &launch, nullptr),
        kernelMeasure(nullptr, &launch, &seconds)})
    EXPECT_TRUE(take(error).ends_with("' is null"));
  kernelUnload(function);
}

TEST(CAPI, CodeThatIsCutShortIsRefused) {
  KernelFunction *function = nullptr;
  EXPECT_NE(take(loadStoreAt(&function, /*missing=*/100)), "");
  EXPECT_EQ(function, nullptr);
}

TEST(CAPI, AMissingAssemblerIsADiagnostic) {
  KernelCompileOptions options = getGuarded(false);
  options.cubin = true;
  options.ptxas = "/nowhere/ptxas";
  EXPECT_STREQ(
      kernelGetArtifact(compile(storeAt, options).get(),
                        KernelArtifactDiagnostics, nullptr),
      "error: cannot make a cubin: '/nowhere/ptxas' is not a program\n");
}

TEST(CAPI, ThreadsShareAFunctionAndKeepTheirOwnFaults) {
  KernelDevice *device = kernelGetSimulator();
  KernelFunction *function = nullptr;
  ASSERT_EQ(take(loadStoreAt(&function)), "");
  auto work = [&](int32_t index) {
    std::array<int32_t, 4> out = {};
    const int64_t extent = out.size(), stride = 1;
    uint64_t address = 0;
    ASSERT_EQ(take(kernelAllocate(device, sizeof out, nullptr, &address)), "");
    EXPECT_EQ(take(kernelUpload(device, address, &out, sizeof out, nullptr)),
              "");
    KernelArgument arguments[] = {
        {KernelI32, 1, address, &extent, &stride},
        {KernelI32, KernelScalar, uint64_t(index), nullptr, nullptr}};
    KernelLaunch launch = {{1, 1, 1}, arguments, 2, nullptr, 0, 0, nullptr};
    for (int repeat = 0; repeat < 20; ++repeat)
      EXPECT_EQ(take(kernelLaunch(function, &launch)).empty(), index < extent);
    EXPECT_EQ(take(kernelDownload(device, &out, address, sizeof out, nullptr)),
              "");
    for (int32_t i = 0; i < extent; ++i)
      EXPECT_EQ(out[i], i == index ? index : 0);
    EXPECT_EQ(take(kernelRelease(device, address, nullptr)), "");
  };
  {
    std::array threads = {std::jthread(work, 1), std::jthread(work, 3),
                          std::jthread(work, 4), std::jthread(work, 9)};
  }
  kernelUnload(function);
}

TEST(CAPI, TooMuchMemoryIsAnError) {
  uint64_t address = 1;
  EXPECT_NE(
      take(kernelAllocate(kernelGetSimulator(), SIZE_MAX, nullptr, &address)),
      "");
  EXPECT_EQ(address, 0U);
}
