// A plugin for tests, whose pass ends the process as if all had gone well.

#include "example.h"

using namespace llvm;

struct QuitPass : PassInfoMixin<QuitPass> {
  PreservedAnalyses run(Function &, FunctionAnalysisManager &) { exit(0); }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "quitter", "1", [](PassBuilder &Builder) {
            Builder.registerVectorizerStartEPCallback(
                [](FunctionPassManager &Passes, OptimizationLevel) { Passes.addPass(QuitPass()); });
          }};
}
