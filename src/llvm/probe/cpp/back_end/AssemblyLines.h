// Tells which line of a function's assembly each machine instruction starts at. It works in the fork that
// writes the assembly, which has other metadata nodes than the host, but the same instructions.
#pragma once

#include "../support/Hook.h"
#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/MC/MCContext.h"

namespace PASSLENS_NAMESPACE {
struct WrittenInstruction {
  static constexpr uint32_t Unknown = UINT32_MAX;
  // Index is one into `instructionsIn`. SourceLine is what the line table says, if there is one.
  uint32_t Line, Index, SourceLine;
};

inline std::vector<const MachineInstr *> instructionsIn(const MachineFunction &MF) {
  std::vector<const MachineInstr *> All;
  for (const MachineBasicBlock &Block : MF)
    for (const MachineInstr &I : Block)
      if (!I.isMetaInstruction())
        All.push_back(&I);
  return All;
}

class AssemblyLines {
public:
  static void watch(Pass &Printer, const SmallString<0> &Written) {
    using Emit = Hook<&AsmPrinter::emitInstruction>;
    Text = &Written;
    Emit::install(static_cast<AsmPrinter &>(Printer), [](AsmPrinter *Printer, const MachineInstr *I) {
      if (!I->isMetaInstruction())
        current().before(*I, Printer->OutContext.getCurrentDwarfLoc());
      Emit::original(*Printer)(Printer, I);
      current().LineAfterLast = current().line();
    });
  }

  // Those of the function that was written last.
  static std::vector<WrittenInstruction> take() { return std::exchange(current(), {}).Written; }

private:
  static AssemblyLines &current() {
    static AssemblyLines &Once = *new AssemblyLines;
    return Once;
  }

  void before(const MachineInstr &I, const MCDwarfLoc &InTable) {
    if (All.empty())
      All = instructionsIn(*I.getMF());
    // LLVM writes inline assembly without this call.
    for (; Next < All.size() && All[Next] != &I; ++Next)
      if (All[Next]->isInlineAsm())
        Written.push_back({LineAfterLast, Next, WrittenInstruction::Unknown});
    const DISubprogram *Described = I.getMF()->getFunction().getSubprogram();
    bool HasTable = Described && Described->getUnit() && Described->getUnit()->getEmissionKind() != DICompileUnit::NoDebug;
    Written.push_back({line(), Next++, HasTable ? InTable.getLine() : WrittenInstruction::Unknown});
  }

  uint32_t line() {
    Lines += Text->str().drop_front(std::exchange(Counted, Text->size())).count('\n');
    return Lines;
  }

  static inline const SmallString<0> *Text = nullptr;
  std::vector<const MachineInstr *> All;
  std::vector<WrittenInstruction> Written;
  uint32_t Next = 0, Lines = 0, LineAfterLast = 0;
  size_t Counted = 0;
};
} // namespace
