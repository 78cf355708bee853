// Numbers the attribute groups, metadata nodes and types that items refer to, once for the whole run.
#pragma once

#include "Fingerprint.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/ModuleSlotTracker.h"

namespace PASSLENS_NAMESPACE {
class Definitions {
public:
  explicit Definitions(LLVMContext &Context) : Stage("", Context), Slots(&Stage) {}

  size_t numberOf(AttributeSet Group) {
    auto Entry = GroupNumbers.try_emplace(Group, Groups.size());
    if (Entry.second)
      Groups.push_back(Group);
    return Entry.first->second;
  }

  size_t numberOf(const void *UnnamedType) { return TypeNumbers.try_emplace(UnnamedType, TypeNumbers.size()).first->second; }

  void note(Type *Used) {
    if (Used->getNumContainedTypes() == 0 && !Used->isStructTy())
      return;
    if (!SeenTypes.insert(Used).second)
      return;
    auto *Struct = dyn_cast<StructType>(Used);
    if (Struct && !Struct->isLiteral()) {
      Structs.push_back(Struct);
      if (!Struct->hasName())
        numberOf(Struct);
    }
    for (Type *Part : Used->subtypes())
      note(Part);
  }

  void note(AttributeList List) {
    if (SeenLists.insert(List.getRawPointer()).second)
      for (AttributeSet Set : List)
        for (Attribute Single : Set)
          if (Single.isTypeAttribute() && Single.getValueAsType())
            note(Single.getValueAsType());
  }

  // Negative for a node that no item has used.
  int numberOf(const MDNode &Node) { return storage().getMetadataSlot(&Node); }

  // Gives the node, and all that it leads to, LLVM's own numbers.
  void note(const MDNode &Root) {
    AbstractSlotTrackerStorage &Storage = storage();
    Storage.createMetadataSlot(&Root);
    if (Storage.getNextMetadataSlot() == Nodes.size())
      return;
    Nodes.resize(Storage.getNextMetadataSlot());
    SmallVector<const MDNode *, 32> Pending = {&Root};
    while (!Pending.empty()) {
      const MDNode *Node = Pending.pop_back_val();
      int Slot = Storage.getMetadataSlot(Node);
      if (Slot < 0 || Nodes[Slot])
        continue;
      Nodes[Slot] = Node;
      for (const MDOperand &Operand : Node->operands())
        if (const auto *Next = dyn_cast_or_null<MDNode>(Operand.get()))
          Pending.push_back(Next);
    }
  }

  // An empty module that stands in for the real one while an item is printed. LLVM's printer
  // walks all of a module's globals on every call, which would make recording quadratic.
  Module Stage;
  ModuleSlotTracker Slots;
  // Each in the order of its numbers.
  std::vector<AttributeSet> Groups;
  std::vector<const MDNode *> Nodes;
  std::vector<StructType *> Structs;

private:
  // SlotTracker is private to LLVM, but this is its only base.
  AbstractSlotTrackerStorage &storage() { return *reinterpret_cast<AbstractSlotTrackerStorage *>(Slots.getMachine()); }

  DenseMap<AttributeSet, size_t> GroupNumbers;
  DenseMap<const void *, size_t> TypeNumbers;
  SmallPtrSet<const void *, 32> SeenTypes, SeenLists;
};
} // namespace
