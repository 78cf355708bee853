// A plugin for tests that registers at no extension point: only pipeline text can run its pass.

#include "example.h"

using namespace llvm;

struct GreetPass : PassInfoMixin<GreetPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    errs() << "greetings from " << F.getName() << "\n";
    return PreservedAnalyses::all();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "by-name", "1",
          [](PassBuilder &Builder) { registerByName<GreetPass>(Builder, "greet"); }};
}
