// Stands in for a virtual function, since the legacy pass manager and the back end offer no callbacks.
#pragma once

#include "Losses.h"
#include <cstring>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

namespace PASSLENS_NAMESPACE {
// What each patched slot of a virtual table held before.
struct Originals {
  static Originals &get() {
    static Originals &Once = *new Originals;
    return Once;
  }

  std::mutex Lock;
  DenseMap<void **, void *> BySlot;
};

template <auto Member> struct Hook;

template <typename Class, typename Result, typename... Parameters, Result (Class::*Member)(Parameters...)>
struct Hook<Member> {
  using Plain = Result (*)(Class *, Parameters...);

  // This holds for every object of the same dynamic class, on every thread. Only the first call counts.
  static void install(Class &Object, Plain Replacement) {
    void **Slot = slotOf(Object);
    std::lock_guard<std::mutex> Guard(Originals::get().Lock);
    uintptr_t PageSize = getpagesize();
    auto *Page = reinterpret_cast<void *>(reinterpret_cast<uintptr_t>(Slot) & ~(PageSize - 1));
    if (Originals::get().BySlot.count(Slot))
      return;
    if (mprotect(Page, PageSize, PROT_READ | PROT_WRITE) != 0)
      return reportLoss("what the back end or the legacy pass manager did", Twine("mprotect failed: ") + strerror(errno));
    Originals::get().BySlot[Slot] = std::exchange(*Slot, reinterpret_cast<void *>(Replacement));
  }

  // The function that the object's class has by itself.
  static Plain original(Class &Object) {
    std::lock_guard<std::mutex> Guard(Originals::get().Lock);
    void *Saved = Originals::get().BySlot.lookup(slotOf(Object));
    return reinterpret_cast<Plain>(Saved ? Saved : *slotOf(Object));
  }

private:
  // In the Itanium ABI a pointer to a virtual member starts with its slot's offset, plus at most 1.
  static void **slotOf(Class &Object) {
    auto Pointer = Member;
    uintptr_t Offset;
    memcpy(&Offset, &Pointer, sizeof Offset);
    return *reinterpret_cast<void ***>(&Object) + Offset / sizeof(void *);
  }
};
} // namespace
