// A healthy plugin. Just before the vectoriser, it makes each function that still has a loop count
// its calls in a global, and tags it with the number of its loops.

#include "example.h"
#include "llvm/Analysis/LoopInfo.h"

using namespace llvm;

static cl::opt<std::string> Tag("tally-tag", cl::init("tally"), cl::desc("Name of the counter and the attribute"));

struct TallyPass : PassInfoMixin<TallyPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    size_t Loops = Analyses.getResult<LoopAnalysis>(F).getLoopsInPreorder().size();
    if (Loops == 0)
      return PreservedAnalyses::all();

    IRBuilder<> Build(F.getEntryBlock().getTerminator());
    Module &M = *F.getParent();
    // Weak, so that all modules of a program share one.
    Constant *Counter = M.getOrInsertGlobal(Tag + ".calls", Build.getInt32Ty(), [&] {
      return new GlobalVariable(M, Build.getInt32Ty(), false, GlobalValue::WeakAnyLinkage, Build.getInt32(0), Tag + ".calls");
    });
    Build.CreateStore(Build.CreateAdd(Build.CreateLoad(Build.getInt32Ty(), Counter), Build.getInt32(1)), Counter);
    // What LLVM has inferred of the function's use of memory no longer holds.
    for (StringRef Name : {"memory", "argmemonly", "readonly", "readnone", "writeonly"})
      if (Attribute::AttrKind Kind = Attribute::getAttrKindFromName(Name))
        F.removeFnAttr(Kind);
    F.addFnAttr(Tag, std::to_string(Loops));
    return PreservedAnalyses::none();
  }
};

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "tally", "1", [](PassBuilder &Builder) {
            registerByName<TallyPass>(Builder, "tally");
            Builder.registerVectorizerStartEPCallback(
                [](FunctionPassManager &Passes, OptimizationLevel) { Passes.addPass(TallyPass()); });
          }};
}
