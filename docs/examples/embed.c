//===- embed.c - Compiling and launching a kernel from C ------------------===//
//
// cc embed.c -Iinclude -Lbuild/lib -lkernelopt
//
//===----------------------------------------------------------------------===//

#include "kernel-c/Compiler.h"

#include <stdio.h>
#include <string.h>

static const char source[] =
    "kernel.func @count(%out: memref<32xi32>) {\n"
    "  %i = kernel.iota : tensor<32xi32>\n"
    "  %p = kernel.global_ptr %out[%i] : memref<32xi32>[tensor<32xi32>]\n"
    "  kernel.store %p, %i : tensor<32x!kernel.ptr<i32, global>>\n"
    "  kernel.return\n"
    "}\n";

int main(void) {
  // For a GPU, take the device from kernelGetCudaDevice, and compile for
  // kernelGetArchitecture(device).
  KernelDevice *device = kernelGetSimulator();
  KernelCompileOptions options = {.forSimulator = true};
  KernelProgram *program = kernelCompile(source, strlen(source), &options);
  fputs(kernelGetArtifact(program, KernelArtifactDiagnostics, NULL), stderr);
  if (!kernelSucceeded(program))
    return 1;

  size_t size = 0;
  const char *code = kernelGetArtifact(program, KernelArtifactCode, &size);
  const char *description =
      kernelGetArtifact(program, KernelArtifactDescription, NULL);
  KernelFunction *function = NULL;
  KernelError *error =
      kernelLoad(device, code, size, description, "count", &function);
  kernelDestroyProgram(program);

  int32_t out[32] = {0};
  const int64_t extent = 32, stride = 1;
  KernelArgument argument = {KernelI32, 1, (uintptr_t)out, &extent, &stride};
  KernelLaunch launch = {
      .grid = {1, 1, 1}, .arguments = &argument, .argumentCount = 1};
  if (!error)
    error = kernelLaunch(function, &launch);
  if (!error)
    error = kernelSynchronize(device);
  kernelUnload(function);
  if (error) {
    fprintf(stderr, "%s\n", error->message);
    kernelDestroyError(error);
    return 1;
  }
  printf("out[31] = %d\n", out[31]);
  return out[31] != 31;
}
