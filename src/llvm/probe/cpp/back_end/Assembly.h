// Gets the assembly of code that the host writes as an object.
//
// A fork of the host runs the same back end, with the same options, and asks it for text. It sends
// that in pieces through a pipe: what precedes the functions, each function, and what follows them. After each
// function's text comes a piece that tells where its instructions start.
#pragma once

#include "../legacy/LegacyPasses.h"
#include "../support/Fork.h"
#include "AssemblyLines.h"
#include "llvm/IR/DiagnosticInfo.h"
#include <chrono>
#include <optional>
#include <poll.h>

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
    int Ends[2];
    if (pipe(Ends) != 0)
      return;
    Child = forkWithoutHooksLock();
    Pipe = Ends[isChild()];
    close(Ends[!isChild()]);
    if (isChild())
      detachFromHost(Pipe);
  }

  ~AssemblyFork() {
    stop();
    close(Pipe);
  }

  bool isChild() const { return Child == 0; }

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
    if (!receive(reinterpret_cast<char *>(&Size), sizeof Size))
      return std::nullopt;
    std::string Piece(Size, '\0');
    return receive(Piece.data(), Size) ? std::optional(std::move(Piece)) : std::nullopt;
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
    raw_fd_ostream(Pipe, false).write(reinterpret_cast<const char *>(&Size), sizeof Size) << Text;
    Text.clear();
  }

  bool receive(char *Bytes, size_t Size) {
    // The child has less to do than the host, unless it waits for a lock that another thread held at the fork.
    auto Patience = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - Forked).count() * 2 + 10000;
    while (Child > 0 && Size > 0) {
      pollfd Waiting = {Pipe, POLLIN, 0};
      ssize_t Count = poll(&Waiting, 1, Patience);
      if (Count > 0)
        Count = read(Pipe, Bytes, Size);
      if (Count > 0)
        Bytes += Count, Size -= Count;
      else if (Count == 0 || errno != EINTR)
        stop();
    }
    return Child > 0;
  }

  void stop() { endFork(std::exchange(Child, -1)); }

  pid_t Child = -1;
  int Pipe = -1;
  Clock::time_point Forked = Clock::now();
  SmallString<0> Text;
  raw_svector_ostream TextOut{Text};
  bool HasSentStart = false;
};
} // namespace
