// A plugin for tests. Its callback and its pass write files, and the pass edits `clear` while it runs on `dot`.

#include "example.h"
#include <cstdio>
#include <fstream>

using namespace llvm;

struct JournalPass : PassInfoMixin<JournalPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    std::ofstream("passes.txt", std::ios::app) << F.getName().str() << "\n";
    if (F.getName() != "dot")
      return PreservedAnalyses::all();
    std::rename("moved.txt", "moved-twice.txt");
    std::rename("still.txt", "moved.txt");
    F.getParent()->getFunction("clear")->addFnAttr("journal");
    return PreservedAnalyses::none();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "journal", "1", [](PassBuilder &Builder) {
            Builder.registerVectorizerStartEPCallback([](FunctionPassManager &Passes, OptimizationLevel) {
              std::ofstream("callbacks.txt", std::ios::app) << "called\n";
              Passes.addPass(JournalPass());
            });
          }};
}
