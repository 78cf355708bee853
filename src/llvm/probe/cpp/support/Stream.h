// The protocol between the probe and passlens. event.rs declares each event's fields.
//
// Each PassBuilder that the host makes gets a stream: a file in the streams folder, mapped by both
// sides as a ring buffer. What was written survives any death of the host, and costs no system
// call. An event is a 32-bit length, then its kind and fields in postcard's encoding.
//
// A stream holds, in this order:
//   Registry, PassNames, Shape..., Offers...  from short-lived forks, before any pass has run;
//   Begin, Restraints, then a Version of every entity of the input;
//   for each pass or manager, Skip, or Enter and Leave around its nested events;
//   End; or Died, if the host crashed in this thread; or neither, if it died otherwise.
// Class and Entity events introduce a number before its first use. A Version between Enter and
// Leave is that pass's work, and so are Broken, Failed, Remark, Computed, Invalidated, Printed and
// AssemblyLocations. Audit follows Leave. Between Again and Repeated, a second run sends anew what
// followed Checkpoint.
//
// Legacy pass managers report no Shape and no managers' events. Each sends a Structure as it starts,
// and At before each Enter. A back end's stream starts with Codegen. An object has a stream of its
// own, with Emitted and End.
//
// The light probe sends Shape without nodes, Begin, Restraints, Input and Digests; then Remark and
// Failed; and at last an Outcome for each function, Digests, Totals and End.
#pragma once

#include "Settings.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Signals.h"
#include <atomic>
#include <cstring>
#include <fcntl.h>
#include <functional>
#include <mutex>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

namespace PASSLENS_NAMESPACE {
enum class EventKind { Registry, PassNames, Shape, Begin, Class, Entity, Version, Enter, Skip, Leave, End, Offers, Restraints, Broken, Died,
                       Remark, Computed, Invalidated, Codegen, Structure, At, Emitted, Failed, Audit, Checkpoint, Again, Repeated,
                       AssemblyLocations, Printed, Stale, Digests, Input, Outcome, Totals, Mlir };
enum class UnitKind { Module, CGSCC, Function, Loop, MachineFunction };

// A sequence of fields.
class Fields {
public:
  template <typename Integer> Fields &number(Integer Value) {
    auto Rest = static_cast<uint64_t>(Value);
    for (; Rest >= 0x80; Rest >>= 7)
      Bytes.push_back(static_cast<char>(Rest | 0x80));
    Bytes.push_back(static_cast<char>(Rest));
    return *this;
  }

  // A name need not be UTF-8; such a one is escaped as LLVM prints it.
  Fields &text(StringRef Text) {
    std::string Escaped;
    const UTF8 *Start = Text.bytes_begin();
    if (!isAllASCII(Text) && !isLegalUTF8String(&Start, Text.bytes_end())) {
      raw_string_ostream Out(Escaped);
      printEscapedString(Text, Out);
      Text = Out.str();
    }
    return blob(Text);
  }

  Fields &blob(StringRef Data) {
    number(Data.size()).Bytes.append(Data);
    return *this;
  }

  // Starts an item, if these fields are a list's.
  Fields &item() {
    ++Items;
    return *this;
  }

  Fields &list(const Fields &List) {
    number(List.Items).Bytes.append(List.Bytes);
    return *this;
  }

  Fields &append(const Fields &More) {
    Bytes.append(More.Bytes);
    return *this;
  }

  StringRef bytes() const { return Bytes; }

private:
  static bool isAllASCII(StringRef Text) {
    unsigned char Bits = 0;
    for (unsigned char Letter : Text)
      Bits |= Letter;
    return Bits < 0x80;
  }

  SmallString<64> Bytes;
  size_t Items = 0;
};

inline Fields event(EventKind Kind) { return Fields().number(Kind); }

class Stream {
public:
  Stream() {
    // The host has reported the same already.
    if (IsInFork)
      return;
    static std::atomic<unsigned> Count{0};
    std::string Name = (Twine(Settings::get().Streams) + "/" + Twine(getpid()) + "-" + Twine(Count++)).str();
    std::string Draft = Name + ".new";
    int File = open(Draft.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (File < 0)
      return;
    // Writing it out now makes a full disk an error here, and not a bus error later.
    std::string Zeros(sizeof(Ring), '\0');
    if (write(File, Zeros.data(), Zeros.size()) == static_cast<ssize_t>(Zeros.size())) {
      void *Map = mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_SHARED, File, 0);
      if (Map != MAP_FAILED && rename(Draft.c_str(), (Name + ".ring").c_str()) == 0)
        Shared = static_cast<Ring *>(Map);
    }
    close(File);
  }

  Stream(const Stream &) = delete;

  ~Stream() {
    if (OnThisThread == this)
      OnThisThread = nullptr;
    if (Shared)
      munmap(Shared, sizeof(Ring));
  }

  bool isOpen() const { return Shared != nullptr; }

  void send(const Fields &Event) {
    auto Length = static_cast<uint32_t>(Event.bytes().size());
    put(StringRef(reinterpret_cast<const char *>(&Length), sizeof Length));
    put(Event.bytes());
  }

  // All events so far, unless they were too many to stay in the ring.
  std::string allSent() const {
    uint64_t Written = Shared ? Shared->Written.load() : 0;
    return Written > 0 && Written <= Capacity ? std::string(Shared->Bytes, Written) : "";
  }

  void repeat(StringRef Events) { put(Events); }

  // ThinLTO runs passes on several threads, and only the one that crashed is to blame.
  void claimCrashes() {
    OnThisThread = this;
    static std::once_flag Installed;
    std::call_once(Installed, [] {
      sys::AddSignalHandler([](void *) {
        warnOfDeath();
        if (OnThisThread)
          OnThisThread->send(event(EventKind::Died));
      }, nullptr);
      atexit(warnOfDeath);
    });
  }

  // Called if the host crashes or exits in this stream's thread.
  std::function<void()> BeforeDeath;

private:
  static void warnOfDeath() {
    if (OnThisThread && OnThisThread->BeforeDeath)
      OnThisThread->BeforeDeath();
  }

  static inline thread_local Stream *OnThisThread = nullptr;
  static constexpr uint64_t Capacity = 2 << 20;

  // Both counts only grow. They are on cache lines of their own.
  struct Ring {
    alignas(64) std::atomic<uint64_t> Written;
    alignas(64) std::atomic<uint64_t> Read;
    alignas(64) char Bytes[Capacity];
  };

  void put(StringRef Bytes) {
    while (Shared && !Bytes.empty()) {
      uint64_t Written = Shared->Written.load(std::memory_order_relaxed);
      uint64_t Free = Capacity - (Written - Shared->Read.load(std::memory_order_acquire));
      size_t Count = std::min<uint64_t>({Bytes.size(), Free, Capacity - Written % Capacity});
      memcpy(Shared->Bytes + Written % Capacity, Bytes.data(), Count);
      Shared->Written.store(Written + Count, std::memory_order_release);
      Bytes = Bytes.drop_front(Count);
      if (Free == 0 && !waitForReader())
        Shared = nullptr;
    }
  }

  // passlens holds a lock on the folder for as long as it reads.
  static bool waitForReader() {
    usleep(500);
    int Folder = open(Settings::get().Streams, O_RDONLY | O_CLOEXEC);
    bool IsReading = Folder >= 0 && flock(Folder, LOCK_SH | LOCK_NB) != 0;
    close(Folder);
    return IsReading;
  }

  Ring *Shared = nullptr;
};
} // namespace
