// A faulty plugin: its entry point is inside a namespace, so it gets a C++ name that LLVM never finds.

#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

namespace mine {
llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "namespaced", "1", [](llvm::PassBuilder &) {}};
}
} // namespace mine
