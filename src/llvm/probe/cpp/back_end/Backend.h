// Watches the back end in any host, from the call with which it asks a TargetMachine for its passes.
#pragma once

#include "../legacy/LegacyWatcher.h"
#include "../support/Machines.h"
#include "Assembly.h"
#include "TargetPasses.h"

namespace {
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
    if (Pass *Holder = Top.findAnalysisPass(&MachineModuleInfoWrapperPass::ID))
      Legacy->Passes.watchMachineCode(static_cast<MachineModuleInfoWrapperPass *>(Holder)->getMMI());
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
    Legacy->Passes.forgetMachineCode();
    Legacy->finish();
    // An error in the code stops the fork too, and the host tells of that.
    if (Assembly && !takePiece("#end", true, Effect::Bookkeeping) && !Legacy->Passes.hasHeardError())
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
    const Symbol &Source = Legacy->Passes.changes().symbolOf(F);
    takePiece(Source.entityName(), Source.Sent.KeepsText, Effect::Changed);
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
    EntityWriter &Writer = Legacy->Passes.changes().writer();
    Entity Sent = Writer.introduce(EntityKind::Assembly, Name, KeepsText);
    Writer.update(Sent, std::vector<uint64_t>(Lines.size()), What, 0, [&](size_t Index) { return Lines[Index]; });
    return true;
  }

  std::string Architecture;
  std::unique_ptr<AssemblyFork> Assembly;
  std::unique_ptr<Stream> Out;
  std::unique_ptr<LegacyWatcher> Legacy;
  bool HasPrinted = false;
};

// Passes an object on to the host's stream, and reports a copy in a stream of its own.
class ObjectCopy : public raw_pwrite_stream {
public:
  explicit ObjectCopy(raw_pwrite_stream &Host) : raw_pwrite_stream(true), Host(Host), Start(Host.tell()) {}

  void report() const {
    Stream Out;
    Out.send(event(EventKind::Emitted).text(ModuleName).blob(Bytes));
    Out.send(event(EventKind::End));
  }

  std::string ModuleName;

private:
  void write_impl(const char *Data, size_t Size) override {
    Host.write(Data, Size);
    Bytes.append(Data, Size);
  }

  void pwrite_impl(const char *Data, size_t Size, uint64_t Offset) override {
    Host.pwrite(Data, Size, Offset);
    Bytes.replace(Offset - Start, Size, Data, Size);
  }

  uint64_t current_pos() const override { return Start + Bytes.size(); }

  raw_pwrite_stream &Host;
  uint64_t Start;
  std::string Bytes;
};

class Backend {
public:
  static bool isWanted() { return Settings::get().Streams && (Settings::get().Codegen || Settings::get().Objects); }

  static void watch(TargetMachine &Machine) { Emit::install(Machine, addPasses); }

private:
  using Emit = Hook<&TargetMachine::addPassesToEmitFile>;

  static bool addPasses(TargetMachine *Machine, legacy::PassManagerBase &Host, raw_pwrite_stream &File, raw_pwrite_stream *Dwo,
                        CodeGenFileType Type, bool DisableVerify, MachineModuleInfoWrapperPass *Holder) {
    const Settings &Asked = Settings::get();
    Emit::Plain Original = Emit::original(*Machine);
    bool WantsAssembly = Asked.Codegen && !Asked.NoIR && !Asked.OnlyCodegenShape;
    auto Assembly = WantsAssembly ? std::make_unique<AssemblyFork>() : nullptr;
    if (Assembly && Assembly->isChild()) {
      Machine->Options.StackUsageOutput.clear();
      Assembly.release()->serve(Host, [&](raw_pwrite_stream &Text) {
        return Original(Machine, Host, Text, nullptr, AssemblyFileType, DisableVerify, Holder);
      });
      return false;
    }
    auto Run = Asked.Codegen ? std::make_shared<BackendRun>(Host, *Machine, std::move(Assembly)) : nullptr;
    auto Copy = Asked.Objects && Type == ObjectFileType ? std::make_shared<ObjectCopy>(File) : nullptr;
    auto Start = [Run, Copy](PMTopLevelManager &Top, Module &M) {
      if (Copy)
        Copy->ModuleName = M.getModuleIdentifier();
      if (Run)
        Run->start(Top, M);
    };
    auto Finish = [Run, Copy] {
      if (Run)
        Run->finish();
      if (Copy)
        Copy->report();
    };
    bool HasFailed = Original(Machine, Run ? Run->Manager : Host, Copy ? *Copy : File, Dwo, Type, DisableVerify, Holder);
    Host.add(new Bookends(Start, Finish));
    return HasFailed;
  }
};

// llc has no PassBuilder to show its TargetMachine, but -load opens the probe before it makes one.
const bool WatchesNewMachines = Backend::isWanted() && !Settings::get().IsPreloaded && (NewMachines::listen(Backend::watch), true);
} // namespace
