// Gets into the back end of any host, at the call with which that asks a TargetMachine for its passes.
#pragma once

#include "../legacy/Bookends.h"
#include "../support/Hook.h"
#include "../support/Stream.h"
#include "llvm/Target/TargetMachine.h"

namespace PASSLENS_NAMESPACE {
// Returns whether it failed. With IsText it asks for assembly in place of what the host wants.
using AddPasses = function_ref<bool(legacy::PassManagerBase &, raw_pwrite_stream &, bool IsText)>;

// BackEnd.cpp has this, and is linked only if a recording needs it.
[[gnu::weak]] bool addWatchedPasses(TargetMachine &Machine, legacy::PassManagerBase &Host, raw_pwrite_stream &File, AddPasses Add);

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
    Emit::Plain Original = Emit::original(*Machine);
    auto Add = [&](legacy::PassManagerBase &Manager, raw_pwrite_stream &To, bool IsText) {
      return Original(Machine, Manager, To, IsText ? nullptr : Dwo, IsText ? AssemblyFileType : Type, DisableVerify, Holder);
    };
    auto Copy = Settings::get().Objects && Type == ObjectFileType ? std::make_shared<ObjectCopy>(File) : nullptr;
    raw_pwrite_stream &To = Copy ? *Copy : File;
    bool WatchesSteps = Settings::get().Codegen && addWatchedPasses;
    if (Settings::get().Codegen && !WatchesSteps)
      reportLoss("what the back end did", "the probe was built without that part");
    bool HasFailed = WatchesSteps ? addWatchedPasses(*Machine, Host, To, Add) : Add(Host, To, false);
    if (Copy)
      Host.add(new Bookends([Copy](PMTopLevelManager &, Module &M) { Copy->ModuleName = M.getModuleIdentifier(); }, [Copy] { Copy->report(); }));
    return HasFailed;
  }
};
} // namespace
