// A plugin for tests, whose callback dies when a pipeline is built at -O3.

#include "example.h"

using namespace llvm;

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "brittle", "1", [](PassBuilder &Builder) {
            Builder.registerPipelineStartEPCallback([](ModulePassManager &, OptimizationLevel Level) {
              if (Level == OptimizationLevel::O3)
                abort();
            });
          }};
}
