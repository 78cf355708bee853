// Matches the items of a function's new version with those of the one before.
#pragma once

#include "Fingerprint.h"
#include "Locals.h"
#include <optional>

namespace PASSLENS_NAMESPACE {
class Succession {
public:
  // Most changes are small, so the items that stand as before at either end are not indexed.
  Succession(ArrayRef<Item> Old, ArrayRef<Item> New, const Locals &Followed) : Old(Old), New(New), Followed(Followed) {
    size_t Shorter = std::min(Old.size(), New.size());
    while (Prefix < Shorter && Old[Prefix].Address == New[Prefix].Address)
      ++Prefix;
    while (Prefix + Suffix < Shorter && Old.end()[-1 - Suffix].Address == New.end()[-1 - Suffix].Address)
      ++Suffix;
    Between.reserve(Old.size() - Prefix - Suffix);
    for (size_t Index = Prefix; Index < Old.size() - Suffix; ++Index)
      if (Old[Index].isValue())
        Between[Old[Index].Address] = Index + 1;
  }

  // Where the same header, block or instruction stood. LLVM reports no deletion of a debug record.
  std::optional<size_t> formerIndex(size_t Index) const {
    Item Wanted = New[Index];
    if (Wanted.What == Item::Header && !Old.empty())
      return 0;
    if (!Wanted.isValue() || Followed.wasDeleted(Wanted.Address))
      return std::nullopt;
    size_t Former = Index;
    if (Index >= New.size() - Suffix)
      Former = Old.size() - (New.size() - Index);
    else if (Index >= Prefix)
      Former = Between.lookup(Wanted.Address) - size_t{1};
    // A deleted debug record may have had the address.
    return Former < Old.size() && Old[Former].isValue() ? std::optional(Former) : std::nullopt;
  }

private:
  ArrayRef<Item> Old, New;
  const Locals &Followed;
  size_t Prefix = 0, Suffix = 0;
  // Each index plus one.
  DenseMap<const void *, uint32_t> Between;
};
} // namespace
