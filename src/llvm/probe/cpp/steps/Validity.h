// Runs LLVM's verifier, which only reads, on a part of the module.
#pragma once

#include "../ir/Symbols.h"
#include "llvm/IR/Verifier.h"

namespace {
// What the verifier has against the whole module. Empty if it is valid.
inline std::string complaintsAbout(const Module &M) {
  std::string Text;
  raw_string_ostream Out(Text);
  verifyModule(M, &Out);
  return Out.str();
}

// The same for those of the symbols that are still functions with a body.
inline std::string complaintsAbout(ArrayRef<Symbol *> Symbols) {
  std::string Text;
  raw_string_ostream Out(Text);
  for (const Symbol *Member : Symbols) {
    const auto *F = dyn_cast_or_null<Function>(Member->global());
    if (F && F->getParent() && !F->empty() && verifyFunction(*F, &Out))
      break;
  }
  return Out.str();
}
} // namespace
