// Reports what is printed during a step. All of it still goes where it would without the probe.
#pragma once

#include "../support/Hook.h"
#include "../support/Stream.h"
#include <cstdio>
#include <sys/syscall.h>

namespace PASSLENS_NAMESPACE {
class Printing {
public:
  explicit Printing(Stream &Out) : Out(Out) {
    using Writing = Hook<&raw_fd_ostream::write_impl>;
    // A crash prints through this too, and must not wait for the hooks' lock.
    static const Writing::Plain Write = Writing::original(errs());
    Writing::install(errs(), [](raw_fd_ostream *To, const char *Bytes, size_t Size) {
      if (OnThisThread && (To->FD == STDOUT_FILENO || To->FD == STDERR_FILENO))
        OnThisThread->report(StringRef(Bytes, Size), false);
      Write(To, Bytes, Size);
    });
  }

  ~Printing() {
    if (OnThisThread == this)
      OnThisThread = nullptr;
  }

  // Call it as each step starts and ends, before that is reported. It says what runs from then on.
  void turnTo(bool IsStep, bool IsPlugin) {
    if (IsInPlugin || IsPlugin)
      flush();
    if (IsInPlugin && ReadsFiles)
      reportFiles();
    else if (IsPlugin && ReadsFiles)
      for (int File : Files)
        Ends[File] = lseek(File, 0, SEEK_CUR);
    OnThisThread = IsStep ? this : nullptr;
    IsInPlugin = IsPlugin, Reported = 0;
  }

private:
  // passlens keeps a little less, and so can tell that the text was cut.
  static constexpr size_t Limit = 20 << 10;
  static constexpr int Files[] = {STDERR_FILENO, STDOUT_FILENO};

  void flush() const {
    outs().flush();
    if (ReadsFiles)
      fflush(stdout);
  }

  void report(StringRef Text, bool Replaces) {
    if (Reported < Limit || Replaces)
      Out.send(event(EventKind::Printed).blob(Text.take_front(Limit)).number(Replaces));
    Reported += Text.size();
  }

  // printf and std::cerr go round LLVM's streams.
  void reportFiles() {
    std::string Text;
    for (int File : Files) {
      off_t Start = std::exchange(Ends[File], lseek(File, 0, SEEK_CUR));
      std::string Piece(std::clamp<off_t>(Ends[File] - Start, 0, Limit), '\0');
      if (!Piece.empty() && pread(File, Piece.data(), Piece.size(), Start) == static_cast<ssize_t>(Piece.size()))
        Text += Piece;
    }
    if (Text.size() > Reported)
      report(Text, true);
  }

  static inline thread_local Printing *OnThisThread = nullptr;
  Stream &Out;
  // Other threads and processes would write to the same files.
  const bool ReadsFiles = Settings::get().HasOwnOutput && syscall(SYS_gettid) == getpid();
  bool IsInPlugin = false;
  size_t Reported = 0;
  off_t Ends[3] = {};
};
} // namespace
