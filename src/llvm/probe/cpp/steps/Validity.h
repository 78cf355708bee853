// Runs LLVM's verifier, which only reads, on a part of the module.
#pragma once

#include "../ir/Symbols.h"
#include "llvm/IR/Verifier.h"

namespace PASSLENS_NAMESPACE {
// What the verifier has against the whole module. Empty if it is valid.
inline std::string complaintsAbout(const Module &M) {
  std::string Text;
  raw_string_ostream Out(Text);
  verifyModule(M, &Out);
  return Out.str();
}

// From a function's debug information, the verifier would go on to all the module's globals and types.
inline bool isBroken(const Function &F, raw_ostream &Out) {
  SmallVector<std::pair<Metadata **, Metadata *>, 6> Lists;
  const DISubprogram *Described = dyn_cast_or_null<DISubprogram>(F.getMetadata(LLVMContext::MD_dbg));
  if (const auto *Unit = Described ? dyn_cast_or_null<DICompileUnit>(Described->getRawUnit()) : nullptr)
    for (const MDOperand &Operand : Unit->operands())
      if (isa_and_nonnull<MDTuple>(Operand.get()))
        Lists.emplace_back(const_cast<Metadata **>(&Operand.MD), std::exchange(const_cast<Metadata *&>(Operand.MD), nullptr));
  bool HasComplaints = verifyFunction(F, &Out);
  for (auto [Place, List] : Lists)
    *Place = List;
  return HasComplaints;
}

// What it has against those of the symbols that are still functions with a body.
inline std::string complaintsAbout(ArrayRef<Symbol *> Symbols) {
  std::string Text;
  raw_string_ostream Out(Text);
  for (const Symbol *Member : Symbols) {
    const auto *F = dyn_cast_or_null<Function>(Member->global());
    if (F && F->getParent() && !F->empty() && isBroken(*F, Out))
      break;
  }
  return Out.str();
}
} // namespace
