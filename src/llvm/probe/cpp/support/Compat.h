// The differences between LLVM versions, but for those of BuilderCompat.h. It asks the headers what
// they have, and goes by the version only for what they cannot tell.
#pragma once

#include "llvm/ADT/Any.h"
#include "llvm/ADT/StringExtras.h"
// This must precede <link.h>, whose macros have the names of its constants.
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/CodeGen.h"

#if __has_include("llvm/TargetParser/Triple.h")
#include "llvm/TargetParser/Triple.h"
#else
#include "llvm/ADT/Triple.h"
#endif
// LLVM 18 has this header too, but prints no debug records.
#if LLVM_VERSION_MAJOR >= 19
#include "llvm/IR/DebugProgramInstruction.h"
#endif

// Whether opt can run the legacy pass manager, and whether that has extension points.
#define PASSLENS_LEGACY_OPTIMISER (LLVM_VERSION_MAJOR <= 16)
#define PASSLENS_LEGACY_POINTS (LLVM_VERSION_MAJOR <= 15)

// Hidden, so that two copies of the probe in one process share nothing.
#define PASSLENS_NAMESPACE [[gnu::visibility("hidden")]] passlens

namespace PASSLENS_NAMESPACE {
using namespace llvm;

// Calls Use(Pick(Whole)) if that compiles.
template <typename Object, typename Picker, typename User> void usePart(Object &Whole, Picker Pick, User Use) {
  if constexpr (std::is_invocable_v<Picker, Object &>)
    Use(Pick(Whole));
}

// Calls the last argument with `Whole.Part`, if this LLVM has such a member or method.
#define PASSLENS_IF_PRESENT(Whole, Part, ...) usePart(Whole, [&](auto &It) -> decltype((It.Part)) { return It.Part; }, __VA_ARGS__)

inline bool startsWith(StringRef Text, StringRef Prefix) { return Text.consume_front(Prefix); }
inline bool endsWith(StringRef Text, StringRef Suffix) { return Text.consume_back(Suffix); }

// The unit of IR that an event is about, if it is of this type.
template <typename Unit> const Unit *unitIn(const Any &IR) {
#if LLVM_VERSION_MAJOR < 16
  if (!any_isa<const Unit *>(IR))
    return nullptr;
#endif
  const auto *Found = any_cast<const Unit *>(&IR);
  return Found ? *Found : nullptr;
}

// Newer hosts ask the context's current handler whether there was an error.
inline void carryErrors(const DiagnosticHandler &From, DiagnosticHandler &To) {
  PASSLENS_IF_PRESENT(From, HasErrors, [&](bool HadErrors) { PASSLENS_IF_PRESENT(To, HasErrors, [&](bool &Has) { Has |= HadErrors; }); });
}

// Calls Visit(Number) for all that a constant expression prints besides its opcode, flags and operands.
template <typename Visitor> void forEachDetail(const ConstantExpr &Expression, Visitor Visit) {
  auto VisitAll = [&](auto List) { for_each(List, Visit); };
  unsigned Opcode = Expression.getOpcode();
  if (Opcode == Instruction::ICmp || Opcode == Instruction::FCmp)
    PASSLENS_IF_PRESENT(Expression, getPredicate(), Visit);
  if (Opcode == Instruction::ShuffleVector)
    PASSLENS_IF_PRESENT(Expression, getShuffleMask(), VisitAll);
  if (Opcode == Instruction::ExtractValue || Opcode == Instruction::InsertValue)
    PASSLENS_IF_PRESENT(Expression, getIndices(), VisitAll);
  if (const auto *Address = dyn_cast<GEPOperator>(&Expression))
    PASSLENS_IF_PRESENT(*Address, getInRange(), [&](const auto &Range) {
      if (Range)
        Visit(hash_combine(Range->getLower(), Range->getUpper()));
    });
}

// Zero for a global that has none.
inline uint64_t sanitizerFlagsOf(const GlobalValue &Global) {
  uint64_t Flags = 0;
  PASSLENS_IF_PRESENT(Global, hasSanitizerMetadata(), [&](bool HasFlags) {
    if (HasFlags)
      PASSLENS_IF_PRESENT(Global, getSanitizerMetadata(), [&](const auto &Set) {
        Flags = Set.NoAddress | Set.NoHWAddress << 1 | Set.Memtag << 2 | Set.IsDynInit << 3;
      });
  });
  return Flags;
}

// LLVM renamed these, and kept their values.
constexpr auto AssemblyFileType = static_cast<CodeGenFileType>(0), ObjectFileType = static_cast<CodeGenFileType>(1);

inline std::string tripleOf(const Module &M) { return Triple(M.getTargetTriple()).str(); }

#if LLVM_VERSION_MAJOR >= 19
using DebugRecord = DbgRecord;

template <typename Visitor> void forEachDebugRecord(const Instruction &I, Visitor Visit) {
  if (I.DebugMarker)
    for (const DbgRecord &Record : I.getDbgRecordRange())
      Visit(Record);
}

// Calls Visit(Metadata) for each part of the record, and returns its kind.
template <typename Visitor> unsigned forEachPart(const DbgRecord &Record, Visitor Visit) {
  unsigned Kind = 0;
  if (const auto *Variable = dyn_cast<DbgVariableRecord>(&Record)) {
    Kind = 1 + static_cast<unsigned>(Variable->getType());
    Visit(Variable->getRawLocation());
    Visit(Variable->getRawVariable());
    Visit(Variable->getRawExpression());
    if (Variable->isDbgAssign()) {
      Visit(Variable->getRawAssignID());
      Visit(Variable->getRawAddress());
      Visit(Variable->getRawAddressExpression());
    }
  } else {
    Visit(cast<DbgLabelRecord>(Record).getRawLabel());
  }
  Visit(Record.getDebugLoc().getAsMDNode());
  return Kind;
}
#else
// Up to LLVM 18 debug records are calls, which need no handling of their own.
struct DebugRecord {
  void print(raw_ostream &, ModuleSlotTracker &, bool) const {}
};
template <typename Visitor> void forEachDebugRecord(const Instruction &, Visitor) {}
template <typename Visitor> unsigned forEachPart(const DebugRecord &, Visitor) { return 0; }
#endif
} // namespace
