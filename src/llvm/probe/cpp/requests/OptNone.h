// The attributes with which clang -O0 keeps the optimiser away: counting them, and
// `passlens-strip-optnone`, which removes them in a step before the run that is recorded.
#pragma once

#include "../support/Compat.h"

namespace {
struct Restraints {
  explicit Restraints(const Module &M) {
    for (const Function &F : M) {
      // Even -O0 leaves these unmarked.
      if (F.isDeclaration() || F.hasFnAttribute(Attribute::AlwaysInline))
        continue;
      ++Functions;
      OptNone += F.hasOptNone();
      NoInline += F.hasFnAttribute(Attribute::NoInline);
    }
  }

  size_t Functions = 0, OptNone = 0, NoInline = 0;
};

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
