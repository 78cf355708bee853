// A function's blocks, calls and branches, in the form of printed IR, but without operands.
#pragma once

#include "../support/Stream.h"
#include "llvm/IR/CFG.h"

namespace PASSLENS_NAMESPACE {
// Its only attribute group, #0, stands for any that has `noreturn`.
inline std::string outlineOf(const Function &F) {
  DenseMap<const BasicBlock *, size_t> Numbers;
  for (const BasicBlock &Block : F)
    Numbers.try_emplace(&Block, Numbers.size());
  std::string Text = "define";
  raw_string_ostream Out(Text);
  for (const BasicBlock &Block : F) {
    Out << "\n%" << Numbers.lookup(&Block) << ':';
    for (const Instruction &I : Block) {
      const auto *Call = dyn_cast<CallBase>(&I);
      if (!Call && !I.isTerminator() && !I.isEHPad() && !isa_and_nonnull<UnreachableInst>(I.getNextNode()))
        continue;
      Out << "\n  " << I.getOpcodeName();
      if (const auto *Callee = Call ? dyn_cast<GlobalValue>(Call->getCalledOperand()) : nullptr) {
        Callee->printAsOperand(Out << " void ", false);
        Out << (Call->getAttributes().hasFnAttr(Attribute::NoReturn) ? "() #0" : "()");
      }
      if (I.isTerminator())
        for (const BasicBlock *Target : successors(&Block))
          Out << " label %" << Numbers.lookup(Target);
    }
  }
  return std::move(Out.str());
}
} // namespace
