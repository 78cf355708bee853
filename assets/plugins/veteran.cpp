// A plugin for the legacy pass manager of LLVM 14 and 15. Its pass tags each function with the number
// of its loops. It runs as early as possible and before the vectoriser, or by the name -veteran.

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Transforms/IPO/PassManagerBuilder.h"

using namespace llvm;

static cl::opt<std::string> Tag("veteran-tag", cl::init("veteran"), cl::desc("Name of the attribute"));

struct VeteranPass : FunctionPass {
  static inline char ID;
  VeteranPass() : FunctionPass(ID) {}

  void getAnalysisUsage(AnalysisUsage &Usage) const override { Usage.addRequired<LoopInfoWrapperPass>(); }

  bool runOnFunction(Function &F) override {
    size_t Loops = getAnalysis<LoopInfoWrapperPass>().getLoopInfo().getLoopsInPreorder().size();
    F.addFnAttr(Tag, std::to_string(Loops));
    return true;
  }
};

static RegisterPass<VeteranPass> ByName("veteran", "Count the loops");

static void add(const PassManagerBuilder &, legacy::PassManagerBase &Passes) { Passes.add(new VeteranPass); }

static RegisterStandardPasses Early(PassManagerBuilder::EP_EarlyAsPossible, add);
static RegisterStandardPasses Late(PassManagerBuilder::EP_VectorizerStart, add);
