// The values of operands, constants and initialisers.
#pragma once

#include "Machine.h"

namespace INTERPRETER_NAMESPACE {
// It is empty only if the run has ended, or the type has no leaves.
inline const Scalars &Machine::valueOf(const Value *V) {
  static const Scalars None;
  const auto *C = dyn_cast<Constant>(V);
  if (!C)
    return isa<Instruction>(V) || isa<Argument>(V) ? Top->Values[Code.Slots.lookup(V)] : None;
  if (auto Known = Code.Constants.find(C); Known != Code.Constants.end())
    return *Known->second;
  // This may also be asked once the run has ended, for an initialiser.
  Ending Earlier = std::exchange(Done.End, Ending::Running);
  Scalars Made = evaluate(*C);
  bool IsMade = isRunning();
  Done.End = Earlier == Ending::Running ? Done.End : Earlier;
  for (Scalar &Each : Made)
    Each.Cause = nullptr;
  return IsMade ? *(Code.Constants[C] = std::make_unique<Scalars>(std::move(Made))) : None;
}

inline Scalars Machine::filled(Type *T, function_ref<Scalar(unsigned)> Make) {
  Scalars All;
  for (const Leaf &Part : *Code.leavesOf(T))
    All.push_back(Make(Code.widthOf(Part.Element)));
  return All;
}

inline Scalars Machine::evaluate(const Constant &C) {
  if (!Code.leavesOf(C.getType()))
    return {stop(Ending::Unsupported, "the type " + textOf(*C.getType()))};
  if (isa<PoisonValue>(C))
    return filled(C.getType(), [&](unsigned Width) { return poison(Width); });
  if (isa<UndefValue>(C))
    return filled(C.getType(), Scalar::undef);
  if (const auto *Number = dyn_cast<ConstantInt>(&C))
    return filled(C.getType(), [&](unsigned) { return Scalar(Number->getValue()); });
  if (const auto *Number = dyn_cast<ConstantFP>(&C))
    return filled(C.getType(), [&](unsigned) { return Scalar(Number->getValueAPF().bitcastToAPInt()); });
  if (C.isNullValue())
    return filled(C.getType(), [](unsigned Width) { return Scalar(APInt(Width, 0)); });
  if (const auto *Alias = dyn_cast<GlobalAlias>(&C); Alias && !Alias->isInterposable())
    return valueOf(Alias->getAliasee());
  if (ObjectId Id = Code.IdOf.lookup(isa<BlockAddress>(C) ? cast<BlockAddress>(C).getBasicBlock() : static_cast<const Value *>(&C)))
    return {Space.pointerTo(Id)};
  if (const auto *Expression = dyn_cast<ConstantExpr>(&C)) {
    Instruction *Same = const_cast<ConstantExpr *>(Expression)->getAsInstruction();
    bool HasOperands = all_of(Same->operands(), [&](const Value *Operand) { return !valueOf(Operand).empty(); });
    Scalars Made = HasOperands ? compute(*Same) : Scalars();
    Same->deleteValue();
    return Made;
  }
  if (!isa<ConstantAggregate>(C) && !isa<ConstantDataSequential>(C))
    return {stop(Ending::Unsupported, "the constant " + StringRef(textOf(C)).take_front(40))};
  Scalars All;
  for (unsigned Index = 0; const Constant *Part = C.getAggregateElement(Index); ++Index)
    All.append(valueOf(Part));
  return All;
}

// What cannot be worked out stays in doubt.
inline void Machine::writeConstant(const Constant &C, MutableArrayRef<Byte> Into) {
  Type *T = C.getType();
  if (!T->isAggregateType()) {
    const Scalars &Whole = valueOf(&C);
    if (!Whole.empty())
      encode(Whole, T, [&](uint64_t Offset, const Byte &Part) { Into[Offset] = Part; });
    return;
  }
  const StructLayout *Record = T->isStructTy() ? Code.Layout.getStructLayout(cast<StructType>(T)) : nullptr;
  for (unsigned Index = 0; const Constant *Part = C.getAggregateElement(Index); ++Index)
    writeConstant(*Part, Into.drop_front(Record ? uint64_t(Record->getElementOffset(Index)) : Index * Code.sizeOf(Part->getType())));
}

inline Byte Machine::initial(uint64_t Address) {
  constexpr int64_t InitializerLimit = 1 << 20;
  ObjectId Id = Space.idAt(Address);
  const Object &Owner = objectOf(Id);
  Byte Made;
  if (Owner.Fill == Object::Lazy) {
    Made.IsLazy = true, Made.From = Address;
    return Made;
  }
  if (Owner.Fill != Object::Initializer)
    return Owner.Fill == Object::Undef ? undefByte() : Made;
  const Constant &Contents = *cast<GlobalVariable>(Owner.Definition)->getInitializer();
  int64_t Offset = Space.offsetIn(Id, Address);
  if (Contents.isNullValue())
    return Made;
  Made.Kind = State::Doubt;
  if (Owner.High > InitializerLimit || Offset < 0 || Offset >= Owner.High)
    return Made;
  if (!Code.Initializers.count(Id)) {
    // Passes read padding as zeros or as undef.
    auto Bytes = std::make_unique<std::vector<Byte>>(Owner.High, Made);
    writeConstant(Contents, *Bytes);
    Code.Initializers[Id] = std::move(Bytes);
  }
  return (*Code.Initializers[Id])[Offset];
}
} // namespace
