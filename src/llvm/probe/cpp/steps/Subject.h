// The unit of IR that a pass is given, in one form for both pass managers.
#pragma once

#include "../support/Stream.h"

namespace {
struct Subject {
  explicit Subject(const Module &M) : Whole(&M) {}
  explicit Subject(const Function &F, UnitKind Kind = UnitKind::Function) : Kind(Kind), Functions{&F} {}
  explicit Subject(UnitKind Kind) : Kind(Kind) {}

  explicit Subject(const Loop &L) : Subject(*L.getHeader()->getParent(), UnitKind::Loop) {
    const BasicBlock &Header = *L.getHeader();
    Detail = (Header.getName() + (Header.hasName() ? ", depth " : "depth ") + Twine(L.getLoopDepth())).str();
  }

  static Subject of(const Any &IR) {
    if (const auto *F = unitIn<Function>(IR))
      return Subject(*F);
    if (const auto *L = unitIn<Loop>(IR))
      return Subject(*L);
    if (const auto *M = unitIn<Module>(IR))
      return Subject(*M);
    Subject Members(UnitKind::CGSCC);
    if (const auto *Component = unitIn<LazyCallGraph::SCC>(IR))
      for (const LazyCallGraph::Node &Member : *Component)
        Members.Functions.push_back(&Member.getFunction());
    return Members;
  }

  // Null for a unit that holds no IR.
  const Module *module() const { return Functions.empty() ? Whole : Functions.front()->getParent(); }

  UnitKind Kind = UnitKind::Module;
  const Module *Whole = nullptr;
  SmallVector<const Function *, 2> Functions;
  std::string Detail;
};
} // namespace
