// A digest of each function's code, by which a replay is compared with a light recording. It leaves out all that
// source locations can change: metadata, and the names of values and of data.
#pragma once

#include "../support/Stream.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/xxhash.h"

namespace PASSLENS_NAMESPACE {
inline uint64_t digestOf(const Function &F) {
  std::vector<uint64_t> Words;
  for (const BasicBlock &Block : F)
    for (const Instruction &I : Block) {
      // With debug info, rustc's `main` reads a section for gdb, so that the linker keeps it.
      if (isa<DbgInfoIntrinsic>(I) || (isa<LoadInst>(I) && I.getOperand(0)->getName() == "__rustc_debug_gdb_scripts_section__"))
        continue;
      const auto *Vector = dyn_cast<VectorType>(I.getType());
      const auto *Comparison = dyn_cast<CmpInst>(&I);
      uint64_t Lanes = Vector ? Vector->getElementCount().getKnownMinValue() : 0, Predicate = Comparison ? unsigned(Comparison->getPredicate()) : 0;
      Words.push_back(I.getOpcode() | I.getRawSubclassOptionalData() << 8 | Predicate << 16 | Lanes << 24 | uint64_t(I.getType()->getScalarSizeInBits()) << 40);
      for (const Value *Operand : I.operand_values()) {
        uint64_t Detail = 0;
        if (const auto *Integer = dyn_cast<ConstantInt>(Operand))
          Detail = Integer->getValue().getRawData()[0];
        else if (const auto *Float = dyn_cast<ConstantFP>(Operand))
          Detail = Float->getValueAPF().bitcastToAPInt().getRawData()[0];
        else if (const auto *Elements = dyn_cast<ConstantDataVector>(Operand))
          Detail = xxHash64(Elements->getRawDataValues());
        else if (const auto *Parameter = dyn_cast<Argument>(Operand))
          Detail = Parameter->getArgNo();
        else if (isa<Function>(Operand))
          Detail = xxHash64(Operand->getName().split('.').first);
        Words.push_back(Detail * 257 + Operand->getValueID());
      }
    }
  return xxHash64(StringRef(reinterpret_cast<const char *>(Words.data()), Words.size() * sizeof Words[0]));
}

// Once before the first pass, and once after the last.
inline void reportDigests(Stream &Out, const Module &M) {
  Fields Digests;
  for (const Function &F : M)
    if (!F.empty())
      Digests.item().text(F.getName()).number(digestOf(F));
  Out.send(event(EventKind::Digests).list(Digests));
}
} // namespace
