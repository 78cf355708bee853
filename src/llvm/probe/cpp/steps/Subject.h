// The unit of IR that a pass is given, in one form for both pass managers.
#pragma once

#include "../support/Stream.h"
#include "llvm/Analysis/LoopInfo.h"

namespace PASSLENS_NAMESPACE {
struct Subject {
  explicit Subject(const Module &M) : Whole(&M) {}
  explicit Subject(const Function &F, UnitKind Kind = UnitKind::Function) : Kind(Kind), Functions{&F} {}
  explicit Subject(UnitKind Kind) : Kind(Kind) {}

  explicit Subject(const Loop &L) : Subject(*L.getHeader()->getParent(), UnitKind::Loop) {
    const BasicBlock &Header = *L.getHeader();
    Detail = (Header.getName() + (Header.hasName() ? ", depth " : "depth ") + Twine(L.getLoopDepth())).str();
  }

  // Null for a unit that holds no IR.
  const Module *module() const { return Functions.empty() ? Whole : Functions.front()->getParent(); }

  UnitKind Kind = UnitKind::Module;
  const Module *Whole = nullptr;
  SmallVector<const Function *, 2> Functions;
  // Set where LLVM's own passes keep to their loop.
  const Loop *KeptTo = nullptr;
  std::string Detail;
};
} // namespace
