// Plants one fault in a function, at a place that the seed chooses, and prints what it changed.

#include "example.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include <random>

using namespace llvm;

static cl::opt<std::string> Kind("faulty-kind");
static cl::opt<unsigned> Seed("faulty-seed");
static cl::opt<unsigned> OneIn("faulty-one-in", cl::init(1), cl::desc("Leave all but one in so many functions alone"));

namespace {
struct Planter {
  // The branch whose only way to a load's block is through a condition.
  BranchInst *guardOf(LoadInst &Load) {
    BasicBlock *Earlier = Load.getParent()->getSinglePredecessor();
    auto *Guard = Earlier ? dyn_cast<BranchInst>(Earlier->getTerminator()) : nullptr;
    auto *Test = Guard && Guard->isConditional() ? dyn_cast<ICmpInst>(Guard->getCondition()) : nullptr;
    bool GuardsIt = Test && isa<ConstantPointerNull>(Test->getOperand(1)) && Test->getOperand(0) == Load.getPointerOperand()->stripInBoundsOffsets();
    auto *Address = dyn_cast<GetElementPtrInst>(Load.getPointerOperand());
    bool CanMove = Tree.dominates(Load.getPointerOperand(), Guard ? Guard : static_cast<Instruction *>(&Load)) || (Address && Address->hasAllConstantIndices() && Test && Address->getPointerOperand() == Test->getOperand(0));
    return GuardsIt && CanMove ? Guard : nullptr;
  }

  bool endsLoop(ICmpInst &Test) {
    Loop *Around = Loops.getLoopFor(Test.getParent());
    return Around && Around->isLoopExiting(Test.getParent()) && Test.getParent()->getTerminator()->getOperand(0) == &Test &&
           Test.getOperand(0)->getType()->isIntegerTy() && Around->isLoopInvariant(Test.getOperand(1));
  }

  bool suits(Instruction &I) {
    auto *Test = dyn_cast<ICmpInst>(&I);
    unsigned Opcode = I.getOpcode();
    if (Kind == "nsw")
      return (Opcode == Instruction::Add || Opcode == Instruction::Sub || Opcode == Instruction::Mul) && !I.hasNoSignedWrap();
    if (Kind == "predicate")
      return Test && Test->isRelational();
    if (Kind == "store")
      return isa<StoreInst>(I);
    if (Kind == "hoist")
      return isa<LoadInst>(I) && guardOf(cast<LoadInst>(I));
    if (Kind == "bound")
      return Test && endsLoop(*Test);
    if (Kind == "operands")
      return I.isBinaryOp() && !I.isCommutative();
    if (Kind == "constant")
      return I.isBinaryOp() && isa<ConstantInt>(I.getOperand(1)) && !I.isShift();
    if (Kind == "extension")
      return isa<SExtInst>(I);
    if (Kind == "call")
      return isa<CallInst>(I) && !isa<IntrinsicInst>(I) && I.use_empty() && !cast<CallInst>(I).doesNotReturn();
    return Kind == "branch" && isa<BranchInst>(I) && cast<BranchInst>(I).isConditional();
  }

  void plant(Instruction &I) {
    IRBuilder<> Builder(&I);
    auto MoveTo = [](Instruction *Moved, Instruction *Place) { Moved->moveBefore(*Place->getParent(), Place->getIterator()); };
    if (Kind == "nsw") {
      I.setHasNoSignedWrap(true);
    } else if (Kind == "predicate") {
      cast<ICmpInst>(I).setPredicate(cast<ICmpInst>(I).getSwappedPredicate());
    } else if (Kind == "store" || Kind == "call") {
      I.eraseFromParent();
    } else if (Kind == "hoist") {
      BranchInst *Guard = guardOf(cast<LoadInst>(I));
      if (!Tree.dominates(I.getOperand(0), Guard))
        MoveTo(cast<Instruction>(I.getOperand(0)), Guard);
      MoveTo(&I, Guard);
    } else if (Kind == "bound" || Kind == "constant") {
      I.setOperand(1, Builder.CreateAdd(I.getOperand(1), ConstantInt::get(I.getOperand(1)->getType(), 1)));
    } else if (Kind == "operands") {
      I.getOperandUse(0).swap(I.getOperandUse(1));
    } else if (Kind == "extension") {
      I.replaceAllUsesWith(Builder.CreateZExt(I.getOperand(0), I.getType()));
      I.eraseFromParent();
    } else {
      cast<BranchInst>(I).swapSuccessors();
    }
  }

  DominatorTree &Tree;
  LoopInfo &Loops;
};

[[gnu::noinline]] void crashElsewhere() { __builtin_trap(); }

// It dies in one place if the function has a urem, and in another if @f has no arithmetic.
void crash(Function &F) {
  if (any_of(instructions(F), [](Instruction &I) { return I.getOpcode() == Instruction::URem; }))
    __builtin_trap();
  if (F.getName() == "f" && none_of(instructions(F), [](Instruction &I) { return I.isBinaryOp(); }))
    crashElsewhere();
}

struct FaultyPass : PassInfoMixin<FaultyPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &Analyses) {
    if (Kind == "urem")
      crash(F);
    std::vector<unsigned> Letters(F.getName().begin(), F.getName().end());
    Letters.push_back(Seed);
    std::seed_seq Start(Letters.begin(), Letters.end());
    std::mt19937 Dice(Start);
    Planter Own{Analyses.getResult<DominatorTreeAnalysis>(F), Analyses.getResult<LoopAnalysis>(F)};
    std::vector<Instruction *> Places;
    for (Instruction &I : instructions(F))
      if (Own.suits(I))
        Places.push_back(&I);
    if (Places.empty() || Dice() % OneIn != 0)
      return PreservedAnalyses::all();
    Instruction &Place = *Places[Dice() % Places.size()];
    errs() << Kind << ":" << Place << "\n";
    Own.plant(Place);
    return PreservedAnalyses::none();
  }
};
} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "faulty", "1", [](PassBuilder &Builder) {
            Builder.registerOptimizerLastEPCallback([](ModulePassManager &Passes, auto...) { Passes.addPass(createModuleToFunctionPassAdaptor(FaultyPass())); });
            registerByName<FaultyPass>(Builder, "faulty");
          }};
}
