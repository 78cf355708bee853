// Gives the lines of a function's assembly the locations that its debug info has, or would have with -g.
//
// As in DWARF, the innermost line and the calls around it are decided apart. An instruction without a location continues
// the line before it, unless it starts a block, and lies inside the inlined calls that surround it.
#pragma once

#include "../ir/Symbols.h"
#include "AssemblyLines.h"

namespace PASSLENS_NAMESPACE {
// The innermost inlined call that both are inside of.
inline const DILocation *commonCall(const DILocation *Before, const DILocation *After) {
  for (const DILocation *Call = Before ? Before->getInlinedAt() : nullptr; Call && After; Call = Call->getInlinedAt())
    for (const DILocation *Other = After->getInlinedAt(); Other; Other = Other->getInlinedAt())
      if (Other == Call)
        return Call;
  return nullptr;
}

inline std::vector<const DILocation *> callsAround(ArrayRef<const MachineInstr *> All) {
  std::vector<const DILocation *> Calls(All.size());
  const MachineInstr *Last = nullptr;
  size_t Undecided = 0;
  for (size_t Index = 0; Index < All.size(); ++Index) {
    if (const DILocation *Own = All[Index]->getDebugLoc().get()) {
      if (Undecided < Index)
        std::fill(&Calls[Undecided], &Calls[Index], commonCall(Last ? Last->getDebugLoc().get() : nullptr, Own));
      Last = All[Index];
    }
    if (Last && Last->getParent() == All[Index]->getParent()) {
      Calls[Index] = Last->getDebugLoc().getInlinedAt();
      Undecided = Index + 1;
    }
  }
  return Calls;
}

// Follows the line table through a function.
class CurrentLine {
public:
  explicit CurrentLine(const DISubprogram *Function) : Function(Function), Current(Function) {}

  // A location, the function itself, or null for line 0.
  const MDNode *at(const MachineInstr &I, uint32_t InTable) {
    const DILocation *Own = I.getFlag(MachineInstr::FrameSetup) ? nullptr : I.getDebugLoc().get();
    if (Own)
      Current = LastOwn = Own;
    else if (Block && Block != I.getParent())
      Current = nullptr;
    Block = I.getParent();
    if (InTable == WrittenInstruction::Unknown || lineOf(Current) == InTable)
      return Current;
    const MDNode *Others[] = {I.getDebugLoc().get(), LastOwn, Function};
    auto Found = find_if(Others, [&](const MDNode *Other) { return lineOf(Other) == InTable; });
    return Current = InTable == 0 || Found == std::end(Others) ? nullptr : *Found;
  }

private:
  uint32_t lineOf(const MDNode *Node) const { return !Node ? 0 : Node == Function ? Function->getScopeLine() : cast<DILocation>(Node)->getLine(); }

  const DISubprogram *Function;
  const MDNode *Current, *LastOwn = nullptr;
  const MachineBasicBlock *Block = nullptr;
};

// Bytes are what the fork has taken from `AssemblyLines`.
inline Fields locationsOfLines(StringRef Bytes, const MachineFunction &MF, RecordedIR &IR) {
  std::vector<WrittenInstruction> Written(Bytes.size() / sizeof(WrittenInstruction));
  std::copy_n(Bytes.data(), Written.size() * sizeof(WrittenInstruction), reinterpret_cast<char *>(Written.data()));
  std::vector<const MachineInstr *> All = instructionsIn(MF);
  std::vector<const DILocation *> Calls = callsAround(All);
  CurrentLine Line(MF.getFunction().getSubprogram());
  Fields List;
  std::array<const MDNode *, 2> Last = {};
  for (WrittenInstruction Each : Written) {
    std::array<const MDNode *, 2> Nodes = {};
    if (Each.Index < All.size())
      Nodes = {Line.at(*All[Each.Index], Each.SourceLine), Calls[Each.Index]};
    if (std::exchange(Last, Nodes) == Nodes)
      continue;
    List.item().number(Each.Line);
    for (const MDNode *Node : Nodes)
      Node ? List.number(true).number(IR.numberOf(*Node)) : List.number(false);
  }
  return List;
}
} // namespace
