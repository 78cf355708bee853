// `passlens-retarget`: fits a module that was made for one target to opt's -mtriple.
// `passlens-forget-lto`: removes the flags of an earlier pre-link, which a new one would obey or clash with.
// Each runs in a step of its own, before the run that is recorded.
#pragma once

#include "../support/BuilderCompat.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace PASSLENS_NAMESPACE {
inline void dropFlags(Module &M, ArrayRef<StringRef> Names) {
  NamedMDNode *Flags = M.getModuleFlagsMetadata();
  if (!Flags)
    return;
  SmallVector<MDNode *, 8> All(Flags->operands());
  Flags->clearOperands();
  for (MDNode *Flag : All)
    if (!is_contained(Names, cast<MDString>(Flag->getOperand(1))->getString()))
      Flags->addOperand(Flag);
}

struct ForgetLTOPass : PassInfoMixin<ForgetLTOPass> {
  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    dropFlags(M, {"ThinLTO", "EnableSplitLTOUnit"});
    return PreservedAnalyses::none();
  }
};

struct RetargetPass : PassInfoMixin<RetargetPass> {
  RetargetPass(TargetMachine *Machine, bool KeepsCPU) : Machine(Machine), KeepsCPU(KeepsCPU) {}

  static bool isRequired() { return true; }

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    if (Machine)
      M.setDataLayout(Machine->createDataLayout());
    if (!KeepsCPU)
      dropFlags(M, {"target-abi", "riscv-isa"});
    for (Function &F : M) {
      if (!KeepsCPU)
        for (StringRef Name : {"target-cpu", "target-features", "tune-cpu"})
          F.removeFnAttr(Name);
      moveAllocas(F, M.getDataLayout().getAllocaAddrSpace());
    }
    return PreservedAnalyses::none();
  }

  // AMDGPU keeps its stack in an address space of its own.
  static void moveAllocas(Function &F, unsigned Space) {
    SmallVector<AllocaInst *, 16> Misplaced;
    for (Instruction &I : instructions(F))
      if (isa<AllocaInst>(I) && I.getType()->getPointerAddressSpace() != Space)
        Misplaced.push_back(cast<AllocaInst>(&I));
    for (AllocaInst *Old : Misplaced) {
      // A lifetime marker must name the alloca itself.
      for (User *Using : make_early_inc_range(Old->users()))
        if (cast<Instruction>(Using)->isLifetimeStartOrEnd())
          cast<Instruction>(Using)->eraseFromParent();
      IRBuilder<> Build(Old);
      AllocaInst *New = Build.CreateAlloca(Old->getAllocatedType(), Space, Old->getArraySize());
      New->setAlignment(Old->getAlign());
      New->takeName(Old);
      Old->replaceAllUsesWith(Build.CreateAddrSpaceCast(New, Old->getType()));
      Old->eraseFromParent();
    }
  }

  TargetMachine *Machine;
  bool KeepsCPU;
};

inline void registerRetarget(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback(
      [Machine = Builder.TM](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (Name == "passlens-forget-lto")
          return Passes.addPass(ForgetLTOPass()), true;
        if (!Name.consume_front("passlens-retarget"))
          return false;
        Passes.addPass(RetargetPass(Machine, Name == "<keep-cpu>"));
        return true;
      });
}
} // namespace
