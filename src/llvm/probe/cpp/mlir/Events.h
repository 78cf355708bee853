// What the probe for MLIR sends. mlir.rs declares each event's fields.
//
// A thread that runs pass managers has one stream. For each manager it holds Begin and Pipeline, and then Enter and
// Leave for each pass. Those of several threads interleave, so Enter names the pass that it is nested in. A Location
// introduces the next number before its first use, and Begin starts the numbers again.
#pragma once

#include "../support/Libraries.h"
#include "../support/Losses.h"
#include "../support/Stream.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Operation.h"

// A library with assertions has this under another name.
mlir::Operation *llvm::ilist_detail::SpecificNodeAccess<llvm::ilist_detail::compute_node_options<mlir::Operation>::type>::getValuePtr(node_type *Node) {
  return static_cast<mlir::Operation *>(Node);
}

namespace PASSLENS_NAMESPACE {
using mlir::Location;
using mlir::Operation;

enum class MlirEvent { Plugin, Offer, Location, Begin, Pipeline, Enter, Leave, Died };

inline Fields event(MlirEvent Kind) { return event(EventKind::Mlir).number(Kind); }

// With another version's headers, the probe reads only the fields that its self-test has tried.
inline bool isBorrowed() {
  static const bool Once = setting("BORROWED") != nullptr;
  return Once;
}

// How many bytes later than the headers say a block has its operations and arguments. The self-test finds it.
inline size_t BlockShift = 0;

inline mlir::Block &contentsOf(mlir::Block &Block) { return *reinterpret_cast<mlir::Block *>(reinterpret_cast<char *>(&Block) + BlockShift); }

inline StringRef nameOf(Operation &Op) { return Op.getName().getStringRef(); }

inline uint64_t mix(uint64_t Hash, const void *Part) {
  Hash = (Hash ^ reinterpret_cast<uintptr_t>(Part)) * 0x9e3779b97f4a7c15;
  return Hash ^ Hash >> 29;
}

// MLIR does not tell of a deletion, and a new operation often gets the memory of an old one. Never 0.
inline uint64_t identityOf(Operation &Op) {
  return mix(mix(mix(0, &Op), Op.getName().getAsOpaquePointer()), Op.getLoc().getAsOpaquePointer()) >> 16 | 1;
}

inline std::string libraryOf(const void *Address) {
  const char *Name = "";
  return fileHolding(Address, &Name) && !*Name ? program_invocation_name : Name;
}

// The file that defines the object's class.
template <typename Class> std::string libraryOfClass(const Class &Object) { return libraryOf(*reinterpret_cast<const void *const *>(&Object)); }

// Turns a location into a file, a line and a column, followed by those of each call at which it was inlined.
class LocationReader {
public:
  explicit LocationReader(mlir::MLIRContext *Context) {
    auto Name = mlir::StringAttr::get(Context, "-");
    Location First = mlir::FileLineColRange::get(Name, 1, 1), Second = mlir::NameLoc::get(Name, First);
    InFile = kindOf(First), Named = kindOf(Second), Called = kindOf(mlir::CallSiteLoc::get(First, Second));
    Fused = kindOf(mlir::FusedLoc::get(Context, {First, Second}, mlir::Attribute()));
  }

  Fields chainOf(Location Loc) const {
    Fields Chain;
    add(Loc, Chain);
    return Chain;
  }

private:
  // `isa` would read a field that moves between versions.
  static const void *kindOf(Location Loc) { return &static_cast<mlir::Attribute>(Loc).getAbstractAttribute(); }

  template <typename Class> static Class as(Location Loc) { return Class(static_cast<mlir::Attribute>(Loc).getImpl()); }

  bool add(Location Loc, Fields &Chain) const {
    const void *Kind = kindOf(Loc);
    if (Kind == InFile) {
      auto Place = as<mlir::FileLineColRange>(Loc);
      Chain.item().text(Place.getFilename().getValue()).number(Place.getStartLine()).number(Place.getStartColumn());
      return true;
    }
    if (Kind == Called) {
      bool HasCallee = add(as<mlir::CallSiteLoc>(Loc).getCallee(), Chain);
      return add(as<mlir::CallSiteLoc>(Loc).getCaller(), Chain) || HasCallee;
    }
    if (Kind == Fused)
      return any_of(as<mlir::FusedLoc>(Loc).getLocations(), [&](Location Part) { return add(Part, Chain); });
    return Kind == Named && add(as<mlir::NameLoc>(Loc).getChildLoc(), Chain);
  }

  const void *InFile, *Named, *Called, *Fused;
};
} // namespace
