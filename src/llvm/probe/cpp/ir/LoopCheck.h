// Compares a loop and its surroundings with what was last sent of its function. Hashing all of a
// function after each pass on each of its loops would be quadratic.
#pragma once

#include "Symbols.h"
#include "llvm/Analysis/LoopInfo.h"

namespace {
class LoopCheck {
public:
  void forget(const Symbol &Changed) {
    if (Indexed == &Changed)
      Indexed = nullptr;
  }

  // The surroundings are the function's header and list of blocks, the loop's exits, and the
  // preheaders to which a pass may hoist.
  template <typename Identity> bool isAsSent(const Symbol &Owner, const Loop &L, Fingerprint<Identity> Hasher) {
    index(Owner);
    const auto &F = cast<Function>(*Owner.global());
    auto IsSame = [](const BasicBlock &Now, const BasicBlock *Then) { return &Now == Then; };
    // This comes first: if a block is gone, the loop may still list it.
    if (!std::equal(F.begin(), F.end(), Blocks.begin(), Blocks.end(), IsSame) || Hasher.symbol(F) != Owner.Sent.Hashes[0])
      return false;
    SmallVector<BasicBlock *, 16> Around;
    L.getUniqueExitBlocks(Around);
    for (const Loop *Outer = &L; Outer; Outer = Outer->getParentLoop())
      if (BasicBlock *Preheader = Outer->getLoopPredecessor())
        Around.push_back(Preheader);
    auto IsBlockAsSent = [&](const BasicBlock *Block) {
      auto [Next, End] = Spans.lookup(Block);
      bool IsEqual = true;
      Hasher.block(*Block, [&, &Next = Next, End = End](Item, uint64_t Hashed) {
        IsEqual &= Next < End && Owner.Sent.Hashes[Next++] == Hashed;
      });
      return IsEqual && Next == End;
    };
    return all_of(L.blocks(), IsBlockAsSent) && all_of(Around, IsBlockAsSent);
  }

private:
  void index(const Symbol &Owner) {
    if (std::exchange(Indexed, &Owner) == &Owner)
      return;
    Blocks.clear(), Spans.clear();
    uint32_t Start = 0;
    for (uint32_t Index = 0; Index < Owner.Items.size(); ++Index) {
      Item Next = Owner.Items[Index];
      if (Next.What != Item::Label && Next.What != Item::Closing)
        continue;
      if (!Blocks.empty())
        Spans[Blocks.back()] = {Start, Index};
      if (Next.What == Item::Label)
        Blocks.push_back(static_cast<const BasicBlock *>(Next.Address));
      Start = Index;
    }
  }

  // Loop passes go through one function at a time, so one index is enough.
  const Symbol *Indexed = nullptr;
  std::vector<const BasicBlock *> Blocks;
  // Where each block's items start and end.
  DenseMap<const BasicBlock *, std::pair<uint32_t, uint32_t>> Spans;
};
} // namespace
