// Watches the steps of a back end.
#pragma once

#include "../legacy/LegacyWatcher.h"
#include "Assembly.h"
#include "AssemblyLocations.h"
#include "MachineTracker.h"
#include "TargetPasses.h"

namespace PASSLENS_NAMESPACE {
// One module's way through the back end. Its pass manager owns it.
class BackendRun {
public:
  BackendRun(legacy::PassManagerBase &Host, const TargetMachine &Machine, std::unique_ptr<AssemblyFork> Assembly)
      : Manager(Host, Machine), Architecture(Machine.getTargetTriple().getArchName()), Assembly(std::move(Assembly)) {}

  void start(PMTopLevelManager &Top, Module &M) {
    Out = std::make_unique<Stream>();
    if (!Out->isOpen())
      return;
    Out->send(event(EventKind::Codegen));
    Fields Target;
    Target.item().number(Role::Target).text(Architecture).text("").text("").list({}).number(false).list({});
    Out->send(event(EventKind::Registry).number(true).list({}).list(Target));
    Legacy = std::make_unique<LegacyWatcher>(*Out);
    Legacy->start(Top, M, Manager.Placed);
    if (Settings::get().OnlyCodegenShape) {
      Out->send(event(EventKind::End));
      _exit(0);
    }
    if (Pass *Holder = Top.findAnalysisPass(&MachineModuleInfoWrapperPass::ID)) {
      Functions = &static_cast<MachineModuleInfoWrapperPass *>(Holder)->getMMI();
      Legacy->Passes->Machine = std::make_unique<MachineTracker>(M, *Functions, Legacy->Passes->recorded());
    }
    Pass *Printer = assemblyPrinterIn(Top);
    if (!Printer && Assembly) {
      reportLoss("the assembly", "this back end has no assembly printer of the usual kind");
      Assembly.reset();
    }
    Legacy->AfterPass = [this, Printer](const Pass &Step, const Subject &Unit) {
      if (&Step == Printer)
        printed(*Unit.Functions.front());
    };
  }

  void finish() {
    if (!Legacy)
      return;
    // LLVM has freed the machine functions, and the context of their symbols.
    Legacy->Passes->Machine.reset();
    Legacy->finish();
    // An error in the code stops the fork too, and the host tells of that.
    if (Assembly && !takePiece("#end", true, Effect::Bookkeeping) && !Legacy->Passes->hasHeardError())
      reportLoss("all or part of the assembly", "the fork that writes it failed, or took too long");
    Assembly.reset();
    Legacy.reset();
    Out->send(event(EventKind::End));
    Out.reset();
  }

  TargetPasses Manager;

private:
  void printed(const Function &F) {
    if (!std::exchange(HasPrinted, true))
      takePiece("#start", true, Effect::Bookkeeping);
    const Symbol &Source = Legacy->Passes->recorded().symbolOf(F);
    takePiece(Source.entityName(), Source.Sent.KeepsText, Effect::Changed);
    std::optional<std::string> Starts = Assembly ? Assembly->nextPiece() : std::nullopt;
    const MachineFunction *MF = Functions ? Functions->getMachineFunction(F) : nullptr;
    if (Starts && !Starts->empty() && MF && Source.Sent.KeepsText)
      Out->send(event(EventKind::AssemblyLocations).list(locationsOfLines(*Starts, *MF, Legacy->Passes->recorded())));
  }

  // Returns whether the fork has sent one.
  bool takePiece(StringRef Name, bool KeepsText, Effect What) {
    std::optional<std::string> Piece = Assembly ? Assembly->nextPiece() : std::nullopt;
    if (!Piece || (Piece->empty() && What == Effect::Changed))
      return Piece.has_value();
    SmallVector<StringRef, 0> Lines;
    StringRef(*Piece).split(Lines, '\n');
    if (Lines.back().empty())
      Lines.pop_back();
    EntityWriter &Writer = Legacy->Passes->recorded().writer();
    Entity Sent = Writer.introduce(EntityKind::Assembly, Name, KeepsText);
    Writer.update(Sent, std::vector<uint64_t>(Lines.size()), What, 0, [&](size_t Index) { return Lines[Index]; });
    return true;
  }

  std::string Architecture;
  std::unique_ptr<AssemblyFork> Assembly;
  std::unique_ptr<Stream> Out;
  std::unique_ptr<LegacyWatcher> Legacy;
  const MachineModuleInfo *Functions = nullptr;
  bool HasPrinted = false;
};
} // namespace
