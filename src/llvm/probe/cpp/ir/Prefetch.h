// Brings a function into the processor's cache before it is hashed.
//
// Hashing waits for memory three times an instruction: for the next list node, and for its name and
// its metadata, which are in tables of the whole context. These loops let the waits overlap.
#pragma once

#include "Fingerprint.h"

namespace PASSLENS_NAMESPACE {
// Sent is the function's last version. Some of its items may be gone, which is no harm to a prefetch.
inline void prefetch(const Function &F, ArrayRef<Item> Sent) {
  constexpr ptrdiff_t Line = 64;
  for (Item Next : Sent)
    // An instruction's operands lie before it.
    for (ptrdiff_t Offset : {-Line, ptrdiff_t{0}, Line})
      __builtin_prefetch(static_cast<const char *>(Next.Address) + Offset);
  for (const BasicBlock &Block : F) {
    if (Block.hasName())
      __builtin_prefetch(Block.getValueName());
    for (const Instruction &I : Block) {
      if (I.hasName())
        __builtin_prefetch(I.getValueName());
      if (I.hasMetadataOtherThanDebugLoc())
        (void)I.Value::getMetadata(LLVMContext::MD_tbaa);
      __builtin_prefetch(I.getOperandList());
    }
  }
}
} // namespace
