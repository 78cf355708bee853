// A faulty plugin: the source file that defines registerPasses was left out of the link.

#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

void registerPasses(llvm::PassBuilder &Builder);

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "unfinished", "1", registerPasses};
}
