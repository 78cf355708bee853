// Gets the assembly of code that the host writes as an object.
//
// A fork of the host runs the same back end, with the same options, and asks it for text. It sends
// that in pieces to the host: what precedes the functions, each function, and what follows them. After each
// function's text comes a piece that tells where its instructions start.
#pragma once

#include "../legacy/LegacyPasses.h"
#include "../support/Fork.h"
#include "AssemblyLines.h"
#include "llvm/IR/DiagnosticInfo.h"
#include <chrono>
#include <optional>

namespace PASSLENS_NAMESPACE {
// LLVM adds the assembly printer, then a pass that frees each function's machine code.
inline Pass *assemblyPrinterIn(PMTopLevelManager &Top) {
  std::vector<Pass *> Leaves = leavesOf(Top);
  bool IsUsual = Leaves.size() > 1 && Leaves.back()->getPassName() == "Free MachineFunction";
  return IsUsual && isMachinePass(*Leaves.end()[-2]) ? Leaves.end()[-2] : nullptr;
}

class AssemblyFork {
public:
  // This returns in both processes.
  AssemblyFork() {
    // Registering takes a lock, which the child had better not need.
    Bookends::identity();
    // Among threads the fork may have to be made again, so the host stays here until it has all the text.
    bool MayBeBlocked = hasOtherThreads();
    Writer.start([&] {
      for (Received.clear(); MayBeBlocked && Writer.receive(Received, LeastPatience);)
        continue;
    });
  }

  bool isChild() const { return Writer.isChild(); }

  // In the child, which exits once Manager has run. AddPasses returns whether it failed.
  void serve(legacy::PassManagerBase &Manager, function_ref<bool(raw_pwrite_stream &)> AddPasses) {
    if (AddPasses(TextOut))
      _exit(1);
    auto Start = [this](PMTopLevelManager &Top, Module &M) {
      M.getContext().setDiagnosticHandler(std::make_unique<Deaf>());
      Pass *Printer = assemblyPrinterIn(Top);
      if (!Printer)
        _exit(1);
      if (M.getNamedMetadata("llvm.dbg.cu"))
        AssemblyLines::watch(*Printer, Text);
      Interceptor::take(*Printer, [this](Subject, function_ref<bool()> Run) {
        if (!std::exchange(HasSentStart, true))
          sendPiece();
        bool HasChanged = Run();
        sendPiece();
        std::vector<WrittenInstruction> Written = AssemblyLines::take();
        Text.assign(StringRef(reinterpret_cast<const char *>(Written.data()), Written.size() * sizeof(WrittenInstruction)));
        sendPiece();
        return HasChanged;
      });
    };
    Manager.add(new Bookends(Start, [this] {
      sendPiece();
      _exit(0);
    }));
  }

  // In the host. Nothing, from the moment that the child has failed.
  std::optional<std::string> nextPiece() {
    uint64_t Size = 0;
    if (!awaitBytes(sizeof Size))
      return std::nullopt;
    memcpy(&Size, &Received[Taken], sizeof Size);
    if (!awaitBytes(sizeof Size + Size))
      return std::nullopt;
    Taken += sizeof Size + Size;
    return Received.substr(Taken - Size, Size);
  }

private:
  using Clock = std::chrono::steady_clock;

  struct Deaf : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo &Info) override {
      if (Info.getSeverity() == DS_Error)
        _exit(1);
      return true;
    }
  };

  void sendPiece() {
    uint64_t Size = Text.size();
    Writer.send(StringRef(reinterpret_cast<const char *>(&Size), sizeof Size));
    Writer.send(Text);
    Text.clear();
  }

  bool awaitBytes(size_t Count) {
    // The child has less to do than the host.
    auto Patience = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - Forked).count() * 2 + LeastPatience;
    while (Received.size() - Taken < Count) {
      Received.erase(0, std::exchange(Taken, 0));
      if (!Writer.receive(Received, Patience))
        return Writer.stop(), false;
    }
    return true;
  }

  // In milliseconds.
  static constexpr int LeastPatience = 10000;
  Fork Writer;
  std::string Received;
  size_t Taken = 0;
  Clock::time_point Forked = Clock::now();
  SmallString<0> Text;
  raw_svector_ostream TextOut{Text};
  bool HasSentStart = false;
};
} // namespace
