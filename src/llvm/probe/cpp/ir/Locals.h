// Follows a function's arguments, blocks and instructions until LLVM deletes them.
//
// An address alone is no identity: a pass often gets the memory of one instruction back for the next.
#pragma once

#include "../support/Compat.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/ValueHandle.h"

namespace PASSLENS_NAMESPACE {
class Locals {
public:
  explicit Locals(std::function<void()> OnFirstDeletion) : OnFirstDeletion(std::move(OnFirstDeletion)) {}

  void follow(const Value &V) { handleOf(V); }
  bool follows(const Value *Address) const { return Handles.count(Address); }

  // The number that an unnamed value keeps while it lives. No other value of the function ever gets it.
  uint32_t numberOf(const Value &V) {
    Handle &Known = handleOf(V);
    if (Known.Number == NoNumber)
      Known.Number = Numbered++;
    return Known.Number;
  }

  // These are about the values that were deleted since the last `forgetDeleted`.
  bool hasDeleted() const { return !Deleted.empty(); }
  bool wasDeleted(const void *Address) const { return Deleted.count(Address); }
  void forgetDeleted() { Deleted.clear(); }

  void clear() {
    Handles.shrink_and_clear();
    Deleted = {};
  }

private:
  static constexpr uint32_t NoNumber = UINT32_MAX;

  struct Handle final : CallbackVH {
    Handle(Locals &Owner, const Value &V) : CallbackVH(&V), Owner(Owner) {}
    void deleted() override { Owner.remove(getValPtr()); }

    Locals &Owner;
    uint32_t Number = NoNumber;
  };

  Handle &handleOf(const Value &V) {
    std::unique_ptr<Handle> &Known = Handles[&V];
    if (!Known)
      Known = std::make_unique<Handle>(*this, V);
    return *Known;
  }

  // This destroys the handle that calls it, which LLVM allows.
  void remove(const Value *Gone) {
    if (Deleted.empty())
      OnFirstDeletion();
    Deleted.insert(Gone);
    Handles.erase(Gone);
  }

  std::function<void()> OnFirstDeletion;
  DenseMap<const Value *, std::unique_ptr<Handle>> Handles;
  DenseSet<const void *> Deleted;
  uint32_t Numbered = 0;
};
} // namespace
