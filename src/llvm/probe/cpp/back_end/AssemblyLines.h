// Tells which machine instruction's location holds for each line of a function's assembly.
//
// It follows LLVM's line table: an instruction without a location continues the one before it, unless it starts a block.
#pragma once

#include "../ir/Symbols.h"
#include "../support/Hook.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/MC/MCContext.h"

namespace PASSLENS_NAMESPACE {
// From this line on, the location is that of the instruction with this index.
struct LineSource {
  static constexpr uint32_t Nothing = UINT32_MAX, Prologue = UINT32_MAX - 1;
  uint32_t Line, Instruction;
};

inline std::vector<const MachineInstr *> instructionsIn(const MachineFunction &MF) {
  std::vector<const MachineInstr *> All;
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &I : Block.instrs())
      All.push_back(&I);
  return All;
}

// For the fork that writes the assembly. It has other metadata nodes than the host, but the same instructions.
class AssemblyLines {
public:
  static void watch(Pass &Printer, const SmallString<0> &Text) {
    using Emit = Hook<&AsmPrinter::emitInstruction>;
    Written = &Text;
    Emit::install(static_cast<AsmPrinter &>(Printer), [](AsmPrinter *Printer, const MachineInstr *I) {
      current().before(*I, Printer->OutContext);
      Emit::original(*Printer)(Printer, I);
      current().LineAfterLast = current().line();
    });
  }

  // Those of the function that was written last.
  static std::vector<LineSource> take() { return std::exchange(current(), {}).Sources; }

private:
  static AssemblyLines &current() {
    static AssemblyLines &Once = *new AssemblyLines;
    return Once;
  }

  void before(const MachineInstr &I, MCContext &Context) {
    if (All.empty())
      All = instructionsIn(*I.getMF());
    // LLVM writes inline assembly without this call.
    for (; Next < All.size() && All[Next] != &I; ++Next)
      if (All[Next]->isInlineAsm())
        add(LineAfterLast, All[Next]->getDebugLoc() ? Next : LineSource::Nothing);
    if (Next == All.size())
      return add(line(), LineSource::Nothing);
    bool StartsBlock = LastBlock && LastBlock != I.getParent();
    LastBlock = I.getParent();
    uint32_t Source = Sources.empty() ? LineSource::Prologue : Sources.back().Instruction;
    const MCDwarfLoc &InTable = Context.getCurrentDwarfLoc();
    if (I.getFlag(MachineInstr::FrameSetup))
      ;
    else if (I.getDebugLoc())
      Source = Next;
    else if (StartsBlock || (InTable.getLine() == 0 && hasLineTable(I)))
      Source = LineSource::Nothing;
    add(line(), Source);
  }

  static bool hasLineTable(const MachineInstr &I) {
    const DISubprogram *Described = I.getMF()->getFunction().getSubprogram();
    return Described && Described->getUnit() && Described->getUnit()->getEmissionKind() != DICompileUnit::NoDebug;
  }

  void add(uint32_t Line, uint32_t Instruction) {
    if (Sources.empty() || Sources.back().Instruction != Instruction)
      Sources.push_back({Line, Instruction});
  }

  uint32_t line() {
    Lines += Written->str().drop_front(std::exchange(Counted, Written->size())).count('\n');
    return Lines;
  }

  static inline const SmallString<0> *Written = nullptr;
  std::vector<const MachineInstr *> All;
  std::vector<LineSource> Sources;
  const MachineBasicBlock *LastBlock = nullptr;
  uint32_t Next = 0, Lines = 0, LineAfterLast = 0;
  size_t Counted = 0;
};

// For the host. Bytes are what the fork has taken from `AssemblyLines`.
inline Fields locationsOfLines(StringRef Bytes, const MachineFunction &MF, RecordedIR &IR) {
  std::vector<LineSource> Sources(Bytes.size() / sizeof(LineSource));
  std::copy_n(Bytes.data(), Sources.size() * sizeof(LineSource), reinterpret_cast<char *>(Sources.data()));
  std::vector<const MachineInstr *> All = instructionsIn(MF);
  Fields List;
  std::optional<const MDNode *> Last;
  for (LineSource Each : Sources) {
    const MDNode *Location = Each.Instruction == LineSource::Prologue ? MF.getFunction().getSubprogram()
                             : Each.Instruction < All.size()          ? All[Each.Instruction]->getDebugLoc().getAsMDNode()
                                                                      : nullptr;
    if (std::exchange(Last, Location) == Location)
      continue;
    List.item().number(Each.Line).number(Location != nullptr);
    if (Location)
      List.number(IR.numberOf(*Location));
  }
  return List;
}
} // namespace
