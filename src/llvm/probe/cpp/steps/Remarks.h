// Reports each optimisation remark whole, with the place in the IR that it is about.
#pragma once

#include "RemarkFilter.h"
#include "RemarkPlace.h"

namespace PASSLENS_NAMESPACE {
class RemarkListener final : public RemarkFilter {
public:
  RemarkListener(LLVMContext &Context, Stream &Out, RecordedIR &IR) : RemarkFilter(Context, Out), IR(IR) {}

private:
  void report(const DiagnosticInfoOptimizationBase &Remark, Fields &Event) override {
    Event.text(Remark.isLocationAvailable() ? Remark.getLocationStr() : "").text(Remark.getMsg());
    RemarkPlace(Remark, IR).describe(Event);
    addArguments(Remark, Event);
    Event.number(bool(Remark.getHotness()));
    if (auto Hotness = Remark.getHotness())
      Event.number(*Hotness);
  }

  // The rest is the message's wording, or repeats the remark's function and its chain of inlined calls.
  static void addArguments(const DiagnosticInfoOptimizationBase &Remark, Fields &Event) {
    static constexpr StringRef Known[] = {"String", "Caller", "Line", "Column", "Disc"};
    auto Named = make_filter_range(Remark.getArgs(), [](const auto &Each) { return !is_contained(Known, Each.Key); });
    Event.number(std::distance(Named.begin(), Named.end()));
    for (const auto &[Key, Value, At] : Named)
      Event.text(Key).text(Value).text(At.isValid() ? (At.getRelativePath() + ":" + Twine(At.getLine()) + ":" + Twine(At.getColumn())).str() : "");
  }

  RecordedIR &IR;
};
} // namespace
