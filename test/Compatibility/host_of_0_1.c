//===- host_of_0_1.c - A program that was written for 0.1's C API ---------===//
//
// It is built against the headers of 0.1, as a stored binary was, and against
// today's, as a stored source would be.
//
//===----------------------------------------------------------------------===//

#include "kernel-c/Compiler.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char source[] =
    "kernel.func @fill(%out: memref<32xi32>, %value: i32) {\n"
    "  %i = kernel.iota : tensor<32xi32>\n"
    "  %v = kernel.splat %value : tensor<32xi32>\n"
    "  %p = kernel.global_ptr %out[%i] : memref<32xi32>[tensor<32xi32>]\n"
    "  kernel.store %p, %v : tensor<32x!kernel.ptr<i32, global>>\n"
    "  kernel.return\n"
    "}\n";

/// A copy that ends where readable memory does.
static void *fence(const void *object, size_t size) {
  size_t page = getpagesize();
  char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory + page, page, PROT_NONE);
  return memcpy(memory + page - size, object, size);
}

int main(void) {
  KernelCompileOptions options = {.sourceName = "old.mlir",
                                  .forSimulator = true};
  KernelProgram *(*compile)(const char *, size_t,
                            const KernelCompileOptions *) = kernelCompile;
  KernelProgram *refused = compile(source, 40, fence(&options, sizeof options));
  size_t count = 0;
  const KernelDiagnostic *diagnostics = kernelGetDiagnostics(refused, &count);
  assert(!kernelSucceeded(refused) && count > 0);
  assert(strcmp(diagnostics[0].location.file, "old.mlir") == 0);
  kernelDestroyProgram(refused);

  KernelProgram *program =
      kernelCompile(source, strlen(source), fence(&options, sizeof options));
  assert(kernelSucceeded(program));
  size_t size = 0;
  const char *code = kernelGetArtifact(program, KernelArtifactCode, &size);
  KernelFunction *function = NULL;
  KernelError *error =
      kernelLoad(kernelGetSimulator(), code, size,
                 kernelGetArtifact(program, KernelArtifactDescription, NULL),
                 NULL, &function);
  assert(!error);
  kernelDestroyProgram(program);

  int32_t out[32] = {0};
  const int64_t extent = 32, stride = 1;
  KernelArgument arguments[] = {
      {KernelI32, 1, (uintptr_t)out, &extent, &stride},
      {KernelI32, KernelScalar, 7, NULL, NULL}};
  KernelLaunch launch = {
      {1, 1, 1}, fence(arguments, sizeof arguments), 2, NULL, 0, 0};
  int64_t bytes = -1;
  error =
      kernelGetWorkspaceBytes(function, fence(&launch, sizeof launch), &bytes);
  assert(!error && bytes == 0);
  error = kernelLaunch(function, fence(&launch, sizeof launch));
  assert(!error && out[31] == 7);

  launch.argumentCount = 1;
  error = kernelLaunch(function, &launch);
  assert(error && error->kind == KernelErrorLaunch);
  kernelDestroyError(error);
  kernelUnload(function);
  return 0;
}
