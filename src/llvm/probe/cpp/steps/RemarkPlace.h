// Finds the location that a remark was made from. LLVM keeps only its file, line and column, and drops
// the calls at which it was inlined.
#pragma once

#include "../ir/Symbols.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"

namespace PASSLENS_NAMESPACE {
class RemarkPlace {
public:
  RemarkPlace(const DiagnosticInfoOptimizationBase &Remark, RecordedIR &IR) : Wanted(Remark.getLocation()), IR(IR) {
    const auto *OfIR = dyn_cast<DiagnosticInfoIROptimization>(&Remark);
    if (!OfIR || !Wanted.isValid() || !(Block = livingBlock(Remark.getFunction(), OfIR->getCodeRegion())))
      return;
    // An inlined call is gone, and lives on in the locations of the callee's instructions.
    IsOfInlinedCall = Remark.isPassed() && contains(Remark.getRemarkName(), "Inline");
    if (!IsOfInlinedCall)
      considerLoopStart();
    if (!Found)
      considerInstructions();
    if (!Found && !IsOfInlinedCall)
      for (const BasicBlock *Before : predecessors(Block))
        if (const Instruction *Branch = Before->getTerminator())
          consider(Branch->getDebugLoc().get());
  }

  // Adds the location's number if it was found, whether another would fit too, and the block's name.
  void describe(Fields &Event) {
    Event.number(Found != nullptr);
    if (Found)
      Event.number(IR.numberOf(*Found));
    Event.number(IsAmbiguous).text(IsFollowed ? IR.storedName(*Block) : "");
  }

private:
  // A pass may make a remark for each instruction of a block.
  static constexpr size_t MostInstructions = 2000;

  static bool contains(StringRef Text, StringRef Part) { return Text.find(Part) != StringRef::npos; }

  // A pass may have deleted the block since it made the remark.
  const BasicBlock *livingBlock(const Function &F, const Value *Region) {
    if (!Region)
      return nullptr;
    if (IR.follows(F, Region)) {
      const auto *Known = dyn_cast<BasicBlock>(Region);
      IsFollowed = Known && Known->getParent() == &F;
      return IsFollowed ? Known : nullptr;
    }
    auto Listed = find_if(F, [&](const BasicBlock &Each) { return &Each == Region; });
    return Listed == F.end() ? nullptr : &*Listed;
  }

  void considerLoopStart() {
    for (const BasicBlock *Before : predecessors(Block))
      if (const Instruction *Branch = Before->getTerminator())
        if (const MDNode *Hints = Branch->getMetadata(LLVMContext::MD_loop))
          for (const MDOperand &Hint : Hints->operands())
            consider(dyn_cast_or_null<DILocation>(Hint.get()));
  }

  void considerInstructions() {
    size_t Seen = 0;
    for (const Instruction &I : *Block) {
      if (++Seen > MostInstructions)
        return;
      const DILocation *At = I.getDebugLoc().get();
      if (!IsOfInlinedCall)
        consider(At);
      while (IsOfInlinedCall && At && (At = At->getInlinedAt()))
        consider(At);
    }
  }

  void consider(const DILocation *At) {
    if (!At || At->getLine() != Wanted.getLine() || At->getColumn() != Wanted.getColumn() || At->getFile() != Wanted.File)
      return;
    if (Found && Found->getInlinedAt() == At->getInlinedAt())
      return;
    IsAmbiguous |= Found != nullptr;
    // Of two inlined calls, the one that has no number yet is the newer.
    if (!Found || (IsOfInlinedCall && IR.hasNumber(*Found)))
      Found = At;
  }

  DiagnosticLocation Wanted;
  RecordedIR &IR;
  const BasicBlock *Block = nullptr;
  const DILocation *Found = nullptr;
  bool IsFollowed = false, IsOfInlinedCall = false, IsAmbiguous = false;
};
} // namespace
