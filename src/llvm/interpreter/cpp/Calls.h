// Calls of functions. One without a body here writes only results, and those are what the input says.
#pragma once

#include "Machine.h"
#include "llvm/IR/InlineAsm.h"

namespace INTERPRETER_NAMESPACE {
// Calls Visit with the attributes of an argument, from the call and from the callee.
template <typename Visitor> void forEachAttributeSet(const CallBase &Call, const Function *Callee, unsigned Index, Visitor Visit) {
  Visit(Call.getAttributes().getParamAttrs(Index));
  if (Callee)
    Visit(Callee->getAttributes().getParamAttrs(Index));
}

inline Scalars Machine::call(const CallBase &Call) {
  if (isa<DbgInfoIntrinsic>(Call))
    return {};
  const auto *Assembly = dyn_cast<InlineAsm>(Call.getCalledOperand());
  const Function *Callee = Call.getCalledFunction();
  uint64_t Name = Assembly ? hashOf(Assembly->getAsmString()) : 0;
  if (!Assembly && !Callee) {
    const Scalars &Target = valueOf(Call.getCalledOperand());
    if (Target.empty() || !decides(Target[0], "a call"))
      return {};
    const Object &Owner = objectOf(Target[0].Object);
    Callee = dyn_cast_or_null<Function>(Owner.Definition), Name = mix(Owner.Key, Space.offsetIn(Target[0].Object, lowWord(Target[0].Bits)));
    if (!Callee && Owner.Kind != Object::Input && Owner.Kind != Object::Code)
      return {Code.IsBefore || Target[0].Bits.isZero() ? undefined("a call of no function", Target[0]) : stop(Ending::Doubt, "an address")};
  }
  if (Callee && (Callee->getFunctionType() != Call.getFunctionType() || Callee->getCallingConv() != Call.getCallingConv()))
    return {stop(Ending::Doubt, "a call that does not match its callee")};
  bool IsInside = Code.Interpreted.count(Callee), IsLibrary = Code.LibraryFunctions.count(Callee);
  SmallVector<Scalars, 4> Arguments;
  for (const Use &Each : Call.args()) {
    Scalars &Argument = Arguments.emplace_back(valueOf(Each));
    Promises Promised;
    forEachAttributeSet(Call, IsInside ? nullptr : Callee, Each.getOperandNo(), [&](AttributeSet Set) { Promised.add(Set); });
    // Passes know what a library function needs, and say so only later.
    Promised.NoUndef |= IsLibrary;
    if (Code.IsBefore || !IsLibrary)
      keep(Promised, Argument, Each->getType());
  }
  if (!isRunning())
    return {};
  Promises Promised;
  Promised.add(Call.getAttributes().getRetAttrs()), Promised.add(Call);
  if (Callee && !IsInside)
    Promised.add(Callee->getAttributes().getRetAttrs());
  Scalars Result = isa<IntrinsicInst>(Call) ? intrinsic(cast<IntrinsicInst>(Call), Arguments)
                   : IsInside               ? execute(*Callee, Arguments)
                                            : callOutside(Call, Callee, Callee ? hashOf(Callee->getName()) : Name, Arguments, Promised);
  Current = &Call;
  if (isRunning() && Call.doesNotReturn())
    stop(Ending::Undefined, "a noreturn call returns");
  if (isRunning())
    keep(Promised, Result, Call.getType());
  if (isRunning() && !isa<IntrinsicInst>(Call) && Call.getType()->isFloatingPointTy())
    Result[0] = withFastMath(Result[0], {}, Call.getType(), Call.getType());
  return Result;
}

// The callee's side of its parameters' attributes.
inline void Machine::keepFromInside(const Function &F, SmallVectorImpl<Scalars> &Arguments) {
  for (const Argument &Each : F.args()) {
    Scalars &Own = Arguments[Each.getArgNo()];
    Promises Promised;
    Promised.add(F.getAttributes().getParamAttrs(Each.getArgNo()));
    // For a copy, the alignment is that of the copy.
    Promised.Alignment = Each.hasByValAttr() ? 1 : Promised.Alignment;
    if (Each.hasStructRetAttr() && Code.IsBefore)
      Promised.Dereferenceable = std::max(Promised.Dereferenceable, Code.sizeOf(Each.getParamStructRetType()));
    keep(Promised, Own, Each.getType());
    if (!isRunning())
      return;
    auto Shares = [&](const Scalars &Other) { return &Other != &Own && !Other.empty() && Other[0].Object == Own[0].Object; };
    if (Promised.NoAlias && Own[0].Object && Depth > 1)
      Done.MayAlias |= Given.HasAliases || any_of(Arguments, Shares);
    if (Each.hasByValAttr()) {
      uint64_t Size = Code.sizeOf(Each.getParamByValType());
      Scalar Copy = allocate(Size, &Each);
      if (isRunning())
        copy(Copy, Own[0], Size, false);
      Own[0] = Copy;
    }
  }
}

inline Scalars Machine::callOutside(const CallBase &Call, const Function *Callee, uint64_t Name, SmallVectorImpl<Scalars> &Arguments, const Promises &Promised) {
  StringRef Symbol = Callee ? Callee->getName() : "";
  bool IsLibrary = Code.LibraryFunctions.count(Callee);
  bool Frees = IsLibrary && (allocationKindOf(*Callee).Frees || Symbol == "free" || startsWith(Symbol, "_Zd") || Symbol.contains("realloc"));
  // Passes remove allocations, so those are not calls that can be seen.
  bool Manages = Frees || (IsLibrary && Promised.NoAlias) || (IsLibrary && startsWith(Symbol, "_Zn"));
  Effects Own = effectsOf(Call);
  bool HasEffects = Own.WritesOthers || Own.WritesHidden || Call.doesNotReturn();
  bool IsObservable = !Manages && HasEffects && !(Call.isInlineAsm() && !cast<InlineAsm>(Call.getCalledOperand())->hasSideEffects());
  if (Given.IsObservable.try_emplace(keyOf(Name, 0), IsObservable).first->second != IsObservable)
    return {stop(Ending::Doubt, "calls of one function that promise different things")};

  uint64_t Numbers = Name;
  bool AreKnown = true;
  for (unsigned Index = 0; Index < Arguments.size(); ++Index)
    for (const Scalar &Each : Arguments[Index]) {
      bool IsPointer = Call.getArgOperand(Index)->getType()->isPtrOrPtrVectorTy();
      // Only some library functions take null, and passes know which.
      if (IsLibrary && IsPointer && Code.IsBefore && !Each.Object && !(Frees && Each.Bits.isZero()))
        return {undefined("a library function is given no object", Each)};
      AreKnown &= IsPointer || (Each.isKnown() && !isMovable(Each));
      Numbers = IsPointer ? Numbers : mix(Numbers, lowWord(Each.Bits));
    }
  Done.LibraryCalls = IsLibrary ? mix(Done.LibraryCalls, Numbers) : Done.LibraryCalls;
  if (IsObservable)
    noteOutsideCall(Call, Callee, Name, Arguments);
  if (Frees && !Arguments.empty() && !Arguments[0].empty() && Arguments[0][0].Object)
    Done.Freed.insert(Arguments[0][0].Object);
  if (!isRunning())
    return {};
  // A call that nobody sees may be moved or repeated, so its result depends on its arguments alone.
  uint64_t Count = IsObservable || Promised.NoAlias || Manages ? ++CallCounts[keyOf(Name, 0)] : 0;
  uint64_t Key = Count ? mix(Name, Count) : Numbers;
  if (Own.WritesArguments)
    writeResults(Call, Callee, Key, Arguments);
  if (IsObservable && !IsLibrary)
    fillLocals(Call, Key, Arguments);
  for (unsigned Index = 0; Index < Arguments.size(); ++Index)
    if (Call.paramHasAttr(Index, Attribute::Returned) && Call.getArgOperand(Index)->getType() == Call.getType())
      return Arguments[Index];
  Promises Result = Promised;
  Result.NoAlias |= Manages;
  Scalars Returned = outsideResult(Call, Callee, Key, Count, Result);
  for (Scalar &Each : Returned)
    if ((!Count && !AreKnown) || (IsLibrary && Call.getType()->isFPOrFPVectorTy()))
      Each.Kind = State::Doubt;
  return Returned;
}

inline void Machine::noteOutsideCall(const CallBase &Call, const Function *Callee, uint64_t Name, ArrayRef<Scalars> Arguments) {
  constexpr int64_t PointeeLimit = 128;
  Effects Own = effectsOf(Call);
  bool IsLibrary = Code.LibraryFunctions.count(Callee);
  OutsideCall &Made = Done.Calls.emplace_back();
  Made.Site = &Call, Made.Callee = Name, Made.Arguments.assign(Arguments.begin(), Arguments.end());
  Made.Writes = Done.Writes.size(), Made.LibraryCalls = Done.LibraryCalls;
  Made.ReadsMemory = Own.ReadsOthers && !IsLibrary && !isa<IntrinsicInst>(Call) && !Call.isInlineAsm();
  Made.MayExit = Call.doesNotReturn() || (!Call.hasFnAttr(Attribute::WillReturn) && !IsLibrary && !Call.isInlineAsm());
  for (unsigned Index = 0; Index < Arguments.size(); ++Index) {
    std::vector<Byte> &Pointee = Made.Pointees.emplace_back();
    bool IsRead = Own.ReadsArguments && !IsLibrary && Call.getArgOperand(Index)->getType()->isPointerTy() && !Call.onlyWritesMemory(Index);
    forEachAttributeSet(Call, Callee, Index, [&](AttributeSet Set) { IsRead &= initializedIn(Set).empty() && !Set.hasAttribute(Attribute::StructRet); });
    const Scalar *Pointer = IsRead ? &Arguments[Index][0] : nullptr;
    if (!Pointer || !Pointer->isKnown() || objectOf(Pointer->Object).Kind != Object::Local)
      continue;
    int64_t Offset = Space.offsetIn(Pointer->Object, lowWord(Pointer->Bits));
    int64_t Size = std::min(Call.isByValArgument(Index) ? int64_t(Code.sizeOf(Call.getParamByValType(Index))) : PointeeLimit, objectOf(Pointer->Object).High - Offset);
    for (int64_t Next = 0; Offset >= 0 && Next < std::min(Size, PointeeLimit); ++Next)
      Pointee.push_back(read(lowWord(Pointer->Bits) + Next));
  }
  Done.Steps += 4;
  if (Call.doesNotReturn() || Done.Calls.size() >= CallLimit)
    stop(Ending::Exited);
}

// A callee fills its result, and what it promises to initialise.
inline void Machine::writeResults(const CallBase &Call, const Function *Callee, uint64_t Key, ArrayRef<Scalars> Arguments) {
  for (unsigned Index = 0; Index < Arguments.size(); ++Index)
    forEachAttributeSet(Call, Callee, Index, [&](AttributeSet Set) {
      std::vector<ConstantRange> Ranges = initializedIn(Set);
      if (Type *Result = Set.getStructRetType(); Result && Code.sizeOf(Result))
        Ranges.emplace_back(APInt(64, 0), APInt(64, Code.sizeOf(Result)));
      for (const ConstantRange &Range : Ranges) {
        int64_t Low = Range.getLower().getSExtValue(), High = Range.getUpper().getSExtValue();
        ObjectId Source = Given.add(Input::freshObject(keyOf(Key, Index)));
        if (!Source || Low < 0 || High > Input::Reach)
          return void(stop(Ending::OutOfSteps));
        Scalar Start = Arguments[Index][0];
        Start.Bits += Low;
        std::optional<uint64_t> Target = locate(Start, High - Low, 1, true);
        for (int64_t Offset = Low; Target && Offset < High; ++Offset)
          write(*Target + Offset - Low, initial(Space.addressOf(Source) + Offset));
      }
    });
}

// A local that holds nothing yet is most likely there for a result. The side before settles which bytes the callee writes.
inline void Machine::fillLocals(const CallBase &Call, uint64_t Key, ArrayRef<Scalars> Arguments) {
  constexpr int64_t Limit = 64;
  for (unsigned Index = 0; Index < Arguments.size() && isRunning(); ++Index) {
    if (!Call.getArgOperand(Index)->getType()->isPointerTy())
      continue;
    const Scalar &Pointer = Arguments[Index][0];
    uint64_t Own = keyOf(Key, ~uint64_t(Index)), Address = lowWord(Pointer.Bits);
    int64_t Start = Space.offsetIn(Pointer.Object, Address);
    const Object &Owner = objectOf(Pointer.Object);
    bool MayWrite = Pointer.isKnown() && effectsOf(Call).WritesArguments && !Call.onlyReadsMemory(Index) && !Call.isByValArgument(Index);
    if (Code.IsBefore && MayWrite && Owner.Kind == Object::Local && Start >= 0 && !Dead.count(Pointer.Object))
      for (int64_t Offset = 0; Offset < std::min(Limit, Owner.High - Start); ++Offset)
        if (Byte Held = read(Address + Offset); !Held.IsLazy && Held.Undef == 0xff)
          Given.FilledBytes[Own] |= 1ULL << Offset;
    uint64_t Filled = Given.FilledBytes.lookup(Own);
    ObjectId Source = Filled ? Given.add(Input::freshObject(Own)) : 0;
    if (Filled && (!Source || !MayWrite))
      stop(Ending::Doubt, "what a callee writes");
    for (int64_t Offset = 0; Offset < Limit && isRunning(); ++Offset)
      if (Filled >> Offset & 1)
        write(Address + Offset, initial(Space.addressOf(Source) + Offset));
  }
}

inline Scalars Machine::outsideResult(const CallBase &Call, const Function *Callee, uint64_t Key, uint64_t Count, const Promises &Promised) {
  Scalars Result;
  if (Call.getType()->isVoidTy())
    return Result;
  if (!Promised.NoAlias || !Call.getType()->isPointerTy()) {
    for (const Leaf &Part : *Code.leavesOf(Call.getType()))
      Result.push_back(Given.choose(mix(Key, Result.size()), Part.Element, Promised, &Call, Count));
    return Result;
  }
  Object Made = Input::freshObject(keyOf(Key, 0));
  Made.Kind = Object::Heap, Made.IsUnique = true, Made.CalleesSee = Made.CallerSees = false, Made.Low = 0;
  if (Code.LibraryFunctions.count(Callee)) {
    StringRef Symbol = Callee->getName();
    bool IsNew = allocationKindOf(*Callee).Allocates || Symbol == "malloc" || startsWith(Symbol, "_Zn");
    Made.Fill = allocationKindOf(*Callee).Clears || Symbol == "calloc" ? Object::Zero : IsNew ? Object::Undef : Object::Lazy;
  }
  // Passes count on the size, so the side before has to keep within it.
  if (Attribute Sized = Call.getFnAttr(Attribute::AllocSize); Sized.isValid()) {
    auto [First, Second] = Sized.getAllocSizeArgs();
    auto Factor = [&](unsigned Index) { return valueOf(Call.getArgOperand(Index))[0].Bits.getLimitedValue(Input::Reach); };
    if (Factor(First) * (Second ? Factor(*Second) : 1) >= uint64_t(Input::Reach))
      return {stop(Ending::OutOfSteps)};
    Made.High = Factor(First) * (Second ? Factor(*Second) : 1);
  }
  ObjectId Id = Given.add(Made);
  return {Id ? Space.pointerTo(Id) : stop(Ending::OutOfSteps)};
}
} // namespace
