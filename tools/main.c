//===- main.c - The entry point of each tool ------------------------------===//

#include "kernel/Tools/Tools.h"

int main(int argc, char **argv) { return KERNEL_MAIN(argc, argv); }
