// What the input says of its target, which decides its object's header, and of being optimised.
#pragma once

#include "../support/Stream.h"
#include <set>

namespace PASSLENS_NAMESPACE {
// Counts the attributes with which clang -O0 keeps the optimiser away.
struct Restraints {
  explicit Restraints(const Module &M) {
    for (const Function &F : M) {
      // Even -O0 leaves these unmarked.
      if (F.isDeclaration() || F.hasFnAttribute(Attribute::AlwaysInline))
        continue;
      ++Functions;
      OptNone += F.hasOptNone();
      NoInline += F.hasFnAttribute(Attribute::NoInline);
    }
  }

  size_t Functions = 0, OptNone = 0, NoInline = 0;
};

// Empty for a flag that is no number, string or list of strings.
inline std::string flagText(const Metadata *Value) {
  if (const auto *Text = dyn_cast_or_null<MDString>(Value))
    return Text->getString().str();
  if (const auto *Number = mdconst::dyn_extract_or_null<ConstantInt>(Value))
    return std::to_string(Number->getLimitedValue());
  std::vector<StringRef> Items;
  if (const auto *List = dyn_cast_or_null<MDTuple>(Value))
    for (const MDOperand &Operand : List->operands())
      if (const auto *Text = dyn_cast_or_null<MDString>(Operand.get()))
        Items.push_back(Text->getString());
  return join(Items, ",");
}

inline void reportBegin(Stream &Out, const Module &M) {
  Fields Flags, Functions;
  SmallVector<Module::ModuleFlagEntry, 16> Entries;
  M.getModuleFlagsMetadata(Entries);
  for (const Module::ModuleFlagEntry &Entry : Entries) {
    std::string Text = flagText(Entry.Val);
    if (!Text.empty())
      Flags.item().text(Entry.Key->getString()).text(Text);
  }
  std::set<std::pair<StringRef, StringRef>> Seen;
  for (const Function &F : M) {
    StringRef CPU = F.getFnAttribute("target-cpu").getValueAsString();
    StringRef Features = F.getFnAttribute("target-features").getValueAsString();
    if (!F.isDeclaration() && Seen.emplace(CPU, Features).second)
      Functions.item().text(F.getName()).text(CPU).text(Features);
  }
  Fields Event = event(EventKind::Begin);
  Out.send(Event.text(M.getModuleIdentifier()).text(tripleOf(M)).text(M.getDataLayoutStr()).list(Flags).list(Functions));
  Restraints Counted(M);
  Out.send(event(EventKind::Restraints).number(Counted.Functions).number(Counted.OptNone).number(Counted.NoInline));
}
} // namespace
