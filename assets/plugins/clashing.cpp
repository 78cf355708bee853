// A faulty plugin: LLVM already has an option of this name, and aborts when it gets a second.

#include "llvm/Support/CommandLine.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

static llvm::cl::opt<int> Threshold("inline-threshold", llvm::cl::desc("The size of a small function"));

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "clashing", "1", [](llvm::PassBuilder &) {}};
}
