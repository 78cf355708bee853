// `passlens-strip-optnone` removes the attributes of clang -O0, in a step before the run that is recorded.
#pragma once

#include "../ir/Facts.h"
#include "../support/BuilderCompat.h"

namespace PASSLENS_NAMESPACE {
struct StripOptNonePass : PassInfoMixin<StripOptNonePass> {
  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    Restraints Counted(M);
    bool IsNoInlineThroughout = Counted.Functions > 1 && Counted.NoInline == Counted.Functions;
    for (Function &F : M) {
      if (F.hasOptNone() || (IsNoInlineThroughout && !F.isDeclaration()))
        F.removeFnAttr(Attribute::NoInline);
      F.removeFnAttr(Attribute::OptimizeNone);
    }
    return PreservedAnalyses::none();
  }
};

inline void registerStripOptNone(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback([](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
    if (Name != "passlens-strip-optnone")
      return false;
    Passes.addPass(StripOptNonePass());
    return true;
  });
}
} // namespace
