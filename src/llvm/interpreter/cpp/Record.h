// What one run of one side did.
#pragma once

#include "Objects.h"

namespace INTERPRETER_NAMESPACE {
// A call that leaves the module, and that could be noticed there.
struct OutsideCall {
  const CallBase *Site;
  // Of its name, or of the object that an indirect call goes to.
  uint64_t Callee;
  SmallVector<Scalars, 0> Arguments;
  // For each argument, the bytes that it points to if those are the function's own.
  SmallVector<std::vector<Byte>, 0> Pointees;
  // How many bytes had been written by then, and a hash of the library calls so far.
  size_t Writes;
  uint64_t LibraryCalls;
  bool ReadsMemory, MayExit;
};

struct Write {
  uint64_t Address;
  Byte Written;
  const Instruction *By;
};

struct Access {
  uint64_t Address, Size;
  const Instruction *By;
  bool IsWrite;
};

// Another number for a choice, which is likely to take a run elsewhere.
struct Hint {
  const Instruction *At;
  uint64_t Key, Number;
  // What it aims at, so that one aim is not tried again and again.
  uint64_t Aim;
};

struct Record {
  Ending End = Ending::Running;
  // For an early end: where, and why.
  const Instruction *At = nullptr;
  std::string Reason;
  // What made the poison that led to it.
  const Instruction *Cause = nullptr;
  Scalars Result;
  std::vector<OutsideCall> Calls;
  // To memory that outlives the run.
  std::vector<Write> Writes;
  DenseSet<ObjectId> Freed;
  uint64_t LibraryCalls = 0, Steps = 0;
  // The changed instructions in the order in which they first ran, each with the number of outside calls before it.
  std::vector<std::pair<const Instruction *, size_t>> Reached;
  // Whether it may have broken a promise of `noalias`.
  bool MayAlias = false;
  // These are only of the side before.
  std::vector<Access> Accesses;
  std::vector<std::pair<const BasicBlock *, const BasicBlock *>> Edges;
  // For branches, and for the operands of changed instructions.
  std::vector<Hint> Hints, Boundaries;
};
} // namespace
