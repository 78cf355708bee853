// The blocks that a pass on a loop is likely to change. Hashing all of a function after each pass on
// each of its loops would be quadratic.
#pragma once

#include "Symbols.h"
#include "llvm/Analysis/LoopInfo.h"

namespace PASSLENS_NAMESPACE {
class LoopSurroundings {
public:
  // Blocks that follow each other. It is known by its neighbours, which should outlast the pass.
  struct Span {
    // Null at the ends of the function.
    const BasicBlock *Before, *After;
    Stretch Sent;
  };

  // For before the pass. Returns false if the function's blocks are not as they were sent.
  bool find(const Symbol &Function, const Loop &L, bool IsWide) {
    if (std::exchange(Owner, &Function) != &Function)
      Places.clear();
    Spans.clear(), Neighbours.clear();
    BlockSet Blocks = blocksAround(L, IsWide);
    for (const BasicBlock *First : Blocks) {
      const BasicBlock *Before = First->getPrevNode(), *After = First;
      if (Blocks.count(Before))
        continue;
      while (Blocks.count(After))
        After = After->getNextNode();
      std::optional<size_t> From = placeOf(First), To = After ? placeOf(After) : Owner->Items.size() - 1;
      if (!From || !To || *From > *To)
        return false;
      Spans.push_back({Before, After, {*From, *To}});
      for (const BasicBlock *Neighbour : {Before, After})
        if (Neighbour)
          Neighbours.emplace_back(const_cast<BasicBlock *>(Neighbour));
    }
    std::sort(Spans.begin(), Spans.end(), [](const Span &A, const Span &B) { return A.Sent.From < B.Sent.From; });
    return true;
  }

  struct Difference {
    // From the first span that differs to the last. Nothing if none does.
    std::optional<Span> Changed;
    // Whether the span alone can be hashed and sent, as the header and the blocks between the spans are as they were.
    bool IsContained = true;
  };

  // With IsRenewed, equal hashes prove nothing, as new values may have the addresses of old ones.
  template <typename Identity> Difference compare(Fingerprint<Identity> Hasher, bool IsRenewed) const {
    if (is_contained(Neighbours, nullptr) || Hasher.symbol(*Owner->global()) != Owner->Sent.Hashes[0])
      return {std::nullopt, false};
    auto Differs = [&](const Span &Each) { return IsRenewed || !isAsSent(first(Each), Each.After, Each.Sent, Hasher); };
    const Span *First = std::find_if(Spans.begin(), Spans.end(), Differs), *Last = Spans.end() - 1;
    if (First == Spans.end())
      return {};
    while (Last > First && !Differs(*Last))
      --Last;
    Difference Found{Span{First->Before, Last->After, {First->Sent.From, Last->Sent.To}}};
    for (const Span *Each = First; Each < Last; ++Each)
      Found.IsContained &= isAsSent(Each->After, first(Each[1]), {Each->Sent.To, Each[1].Sent.From}, Hasher);
    // The pass may have moved a neighbour.
    const BasicBlock *Block = first(*First);
    while (Block && Block != Last->After)
      Block = Block->getNextNode();
    Found.IsContained &= Block == Last->After;
    return Found;
  }

  const BasicBlock *first(const Span &Blocks) const {
    return Blocks.Before ? Blocks.Before->getNextNode() : &cast<Function>(Owner->global())->front();
  }

private:
  using BlockSet = SmallPtrSet<const BasicBlock *, 16>;

  // The loop, its exits, and the preheaders to which a pass may hoist. With IsWide, also what changes with those.
  static BlockSet blocksAround(const Loop &L, bool IsWide) {
    BlockSet Blocks(L.block_begin(), L.block_end());
    SmallVector<BasicBlock *, 16> Exits;
    L.getUniqueExitBlocks(Exits);
    Blocks.insert(Exits.begin(), Exits.end());
    for (const Loop *Outer = &L; Outer; Outer = Outer->getParentLoop())
      if (const BasicBlock *Preheader = Outer->getLoopPredecessor())
        Blocks.insert(Preheader);
    if (!IsWide)
      return Blocks;
    if (const BasicBlock *Preheader = L.getLoopPredecessor())
      Blocks.insert(pred_begin(Preheader), pred_end(Preheader));
    for (const BasicBlock *Exit : Exits) {
      Blocks.insert(succ_begin(Exit), succ_end(Exit));
      for (const PHINode &Result : Exit->phis())
        for (const User *Using : Result.users())
          Blocks.insert(cast<Instruction>(Using)->getParent());
    }
    // Copies of a loop go to the end.
    Blocks.insert(&L.getHeader()->getParent()->back());
    return Blocks;
  }

  // Edits move a label only a little, so the search starts where it last was.
  std::optional<size_t> placeOf(const BasicBlock *Block) {
    ArrayRef<Item> Items = Owner->Items;
    uint32_t &Known = Places.try_emplace(Block, LastPlace).first->second;
    size_t Start = std::min<size_t>(Known, Items.size());
    for (size_t Distance = 0; Distance <= Items.size(); ++Distance)
      for (size_t Index : {Start + Distance, Start - Distance})
        if (Index < Items.size() && Items[Index].Address == Block && Items[Index].What == Item::Label)
          return LastPlace = Known = Index;
    return std::nullopt;
  }

  template <typename Identity>
  bool isAsSent(const BasicBlock *Block, const BasicBlock *End, Stretch Sent, Fingerprint<Identity> &Hasher) const {
    bool IsEqual = true;
    for (; IsEqual && Block && Block != End; Block = Block->getNextNode())
      Hasher.block(*Block, [&](Item, uint64_t Hashed) { IsEqual &= Sent.From < Sent.To && Owner->Sent.Hashes[Sent.From++] == Hashed; });
    return IsEqual && Block == End && Sent.From == Sent.To;
  }

  // Loop passes go through one function at a time.
  const Symbol *Owner = nullptr;
  SmallVector<Span, 4> Spans;
  SmallVector<WeakVH, 8> Neighbours;
  DenseMap<const BasicBlock *, uint32_t> Places;
  uint32_t LastPlace = 0;
};
} // namespace
